from collections.abc import Collection

from crowdchat.corpus.models import Dataset
from crowdchat.corpus.queries import unknown_name
from crowdchat.errors import InputError
from crowdchat.studies.models import Participation, Study, Worker
from crowdchat.studies.networks import neighbours_of
from crowdchat.studies.pipeline import has_go_ahead
from crowdchat.studies.stages import WorkerStage, worker_stages_of


def find_study(name: str) -> Study:
    if study := Study.objects.filter(name=name).first():
        return study
    if Dataset.objects.filter(name=name, collected=False).exists():
        raise InputError(
            f'"{name}" is a dataset, not a study; use export, analyse or release, '
            f'or make a study with dataset = "{name}".'
        )
    raise unknown_name("study", name, list(Study.objects.values_list("name", flat=True)))


def stage_for_newcomers(
    study: Study,
    worker: Worker | None = None,
    only: str | None = None,
    neighbours: Collection[int] | None = None,
) -> WorkerStage | None:
    """The first stage that needs workers, among those that `worker` has not been in."""
    if study.state != Study.State.OPEN:
        return None
    if neighbours is None:
        neighbours = neighbours_of(study, [worker.pk]) if worker else ()
    # One whose place lapsed before the quiz can take another, since they have used no attempt at it.
    begun = study.participations.exclude(outcome=Participation.Outcome.LEFT_EARLY, quiz_attempts=[])
    been_in = set(begun.filter(worker=worker).values_list("stage", flat=True)) if worker else ()
    for stage in worker_stages_of(study.version):
        is_open_to_them = only in (None, stage.name) and stage.name not in been_in
        if is_open_to_them and has_go_ahead(study, stage) and stage.needs_workers(study, worker, neighbours):
            return stage
    return None


def lock_study(study_id: int) -> Study:
    """The first lock in the lock order. It does not hold up rows that only refer to the study."""
    return Study.objects.select_for_update(no_key=True).get(pk=study_id)
