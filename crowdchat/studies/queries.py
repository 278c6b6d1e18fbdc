from typing import Any

from django.db.models import Count

from crowdchat.corpus.queries import unknown_name
from crowdchat.payments.queries import earned_in_study
from crowdchat.studies.links import join_url
from crowdchat.studies.models import Participation, Study
from crowdchat.studies.stages import Stage, all_stages


def find_study(name: str) -> Study:
    if study := Study.objects.filter(name=name).first():
        return study
    raise unknown_name("study", name, list(Study.objects.values_list("name", flat=True)))


def stage_for_newcomers(study: Study) -> Stage | None:
    if study.state != Study.State.OPEN:
        return None
    return next((stage for stage in all_stages() if stage.needs_workers(study)), None)


def study_status(study: Study) -> dict[str, Any]:
    workers = dict.fromkeys([*Participation.Step.values[:-1], *Participation.Outcome.values], 0)
    for step, outcome, count in study.participations.values_list("step", "outcome").annotate(Count("pk")):
        workers[outcome or step] += count
    earned = earned_in_study(study.pk)
    return {
        "name": study.name,
        "title": study.version.settings.title,
        "state": study.state,
        "version": study.version.number,
        "join_url": join_url(study),
        "workers": {"total": sum(workers.values()), **workers},
        "earned": {"currency": study.version.settings.pay.currency, "total": sum(earned.values()), **earned},
        **{stage.name: stage.status(study) for stage in all_stages()},
    }
