"""Each kind of task, as a stage of a study."""

from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from annotation.actions import leasing
from annotation.actions.opening import prepare_task_set
from annotation.kinds import KINDS
from annotation.kinds.base import TaskSettings
from annotation.models import Lease, TaskSet
from annotation.queries import demand_of, has_places, items_for, seconds_on_items, status_of
from annotation.views import work_page
from crowdchat.corpus.models import Image
from crowdchat.runtime.terminal import counted
from crowdchat.studies.models import Participation, Study, StudyVersion, Worker
from crowdchat.studies.stages import Briefing, Demand, Rates, Stage, WorkerStage
from crowdchat.studies.studyfile import StudyFile

_COLLECTING = ("best", "references")  # they add to the dataset, so they come before any model is run


class TaskStage(WorkerStage):
    is_optional = True

    def __init__(self, name: str) -> None:
        self.name, self.settings_model = name, KINDS[name].settings_model

    def is_used(self, version: StudyVersion) -> bool:
        return version.values.get(self.name) is not None

    def briefing(self, version: StudyVersion) -> Briefing:
        return self._settings(version)

    def prepare(self, study: Study, file: StudyFile, images: Sequence[Image]) -> None:
        prepare_task_set(study, self.name, file.path.parent)

    def needs_workers(self, study: Study, worker: Worker | None = None) -> bool:
        task_set = study.task_sets.get(name=self.name)
        return has_places(items_for(task_set, worker) if worker else task_set.items.all())

    def is_done(self, study: Study) -> bool:
        return study.task_sets.filter(name=self.name, state=TaskSet.State.DONE).exists()

    def facts(self, version: StudyVersion) -> list[tuple[str, str]]:
        settings, pay = self._settings(version), version.settings.pay
        most = (
            f"Up to {counted(settings.items_per_worker, 'item')}"
            if settings.items_per_worker
            else "As you like"
        )
        facts = [("How many", f"{most}, while they last")]
        if pay.base:
            facts.append(
                (
                    "Base reward",
                    f"{pay.show(pay.base)}, for {counted(settings.items_for_base, 'item')} or more",
                )
            )
        return facts + (
            [("Pay", f"{pay.show(settings.per_item)} for each item")] if settings.per_item else []
        )

    def rates(self, version: StudyVersion) -> Rates:
        settings = self._settings(version)
        pay, most = version.settings.pay.minor(settings.per_item), settings.items_per_worker
        return Rates(
            "item",
            pay,
            settings.expected_seconds,
            most,
            min(settings.items_for_base, most or settings.items_for_base),
        )

    def demand(self, study: Study) -> Demand:
        return demand_of(study.task_sets.get(name=self.name))

    def is_earning(self, participation: Participation) -> bool:
        return participation.leases.filter(state=Lease.State.HELD).exists()

    def finish(self, participation: Participation) -> None:
        leasing.finish(participation)

    def seconds_worked(self, study: Study) -> dict[int, float]:
        return seconds_on_items(study.task_sets.get(name=self.name))

    def page(self, request: HttpRequest, participation: Participation) -> HttpResponse:
        return work_page(request, participation)

    def status(self, study: Study) -> dict[str, Any]:
        return status_of(study.task_sets.get(name=self.name))

    def console_panel(self, study: Study, status: dict[str, Any]) -> SafeString:
        context = {"name": self.name, "study": study, "status": status, "progress": _progress(status)}
        return render_to_string("annotation/status.html", context)

    def describe(self, status: dict[str, Any]) -> list[tuple[str, str]]:
        details = [
            *status["notes"],
            *(f"excluded {worker}: {why}" for worker, why in status["excluded"].items()),
        ]
        return [(self.name.title(), _progress(status)), *(("", detail) for detail in details)]

    def _settings(self, version: StudyVersion) -> TaskSettings:
        settings: TaskSettings = KINDS[self.name].settings_model.model_validate(version.values[self.name])
        return settings


def collecting_stages() -> list[Stage]:
    return [TaskStage(name) for name in _COLLECTING]


def judging_stages() -> list[Stage]:
    return [TaskStage(name) for name in KINDS if name not in _COLLECTING]


def _progress(status: dict[str, Any]) -> str:
    if status["missing_file"]:
        return f"waiting for {status['missing_file']}; when it exists, run `crowdchat study update`"
    if status["state"] == TaskSet.State.WAITING:
        return "waiting for the stages before it"
    answers = f"{status['answers']:,} of {status['wanted']:,} answers"
    return f"{status['state']}, {answers} for {counted(status['items'], 'item')}"
