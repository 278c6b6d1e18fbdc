from typing import Any

from django.db.models import Count

from crowdchat.corpus.queries import unknown_name
from crowdchat.payments.queries import earned_in_study
from crowdchat.studies.links import join_url
from crowdchat.studies.models import Participation, Study, Worker
from crowdchat.studies.stages import WorkerStage, stages_of, worker_stages_of


def find_study(name: str) -> Study:
    if study := Study.objects.filter(name=name).first():
        return study
    raise unknown_name("study", name, list(Study.objects.values_list("name", flat=True)))


def stage_for_newcomers(study: Study, worker: Worker | None = None) -> WorkerStage | None:
    """The first stage that needs workers, among those that `worker` has not been in."""
    if study.state != Study.State.OPEN:
        return None
    been_in = (
        set(study.participations.filter(worker=worker).values_list("stage", flat=True)) if worker else ()
    )
    return next(
        (
            each
            for each in worker_stages_of(study.version)
            if each.name not in been_in and each.needs_workers(study, worker)
        ),
        None,
    )


def study_status(study: Study) -> dict[str, Any]:
    workers = dict.fromkeys([*Participation.Step.values[:-1], *Participation.Outcome.values], 0)
    for step, outcome, count in study.participations.values_list("step", "outcome").annotate(Count("pk")):
        workers[outcome or step] += count
    earned = earned_in_study(study.pk)
    return {
        "name": study.name,
        "title": worker_stages_of(study.version)[0].briefing(study.version).title,
        "state": study.state,
        "version": study.version.number,
        "join_url": join_url(study),
        "workers": {"total": sum(workers.values()), **workers},
        "earned": {"currency": study.version.settings.pay.currency, "total": sum(earned.values()), **earned},
        "stages": [stage.name for stage in stages_of(study.version)],
        **{stage.name: stage.status(study) for stage in stages_of(study.version)},
    }
