"""Each kind of task, as a stage of a study."""

from collections.abc import Collection, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.safestring import SafeString

from annotation.actions import leasing
from annotation.actions.opening import prepare_task_set
from annotation.actions.review import overrule
from annotation.kinds import KINDS
from annotation.kinds.base import TaskSettings
from annotation.models import Lease, TaskSet, Verdict
from annotation.queries import (
    demand_of,
    has_places,
    items_for,
    pace_of,
    progress_of,
    seconds_on_items,
    status_of,
)
from annotation.views import preview_page, work_page
from annotation.watching import answering_now, work_of
from crowdchat.corpus.models import Image
from crowdchat.runtime.terminal import counted
from crowdchat.studies.links import token_for
from crowdchat.studies.models import Participation, Study, StudyVersion, Worker
from crowdchat.studies.pipeline import has_go_ahead
from crowdchat.studies.results import Pace
from crowdchat.studies.stages import (
    Briefing,
    Demand,
    FormField,
    Phase,
    Preview,
    Progress,
    Rates,
    WaitingTask,
    WorkerStage,
)
from crowdchat.studies.studyfile import StudyFile, check_inside_folder

_COLLECTING = ("best", "references", "relative")


class TaskStage(WorkerStage):
    is_optional = True
    earning_kinds = ("item",)

    def __init__(self, name: str) -> None:
        kind = KINDS[name]
        self.name, self.settings_model = name, kind.settings_model
        self.phase = Phase.COLLECT if name in _COLLECTING else Phase.JUDGE
        self.label, self.summary, self.protocol = kind.label, kind.summary, kind.protocol
        self.knobs = (
            FormField("answers_per_item", "Workers for each item"),
            FormField("per_item", "Pay for an item"),
            *kind.knobs,
        )

    def complete(self, values: dict[str, Any]) -> None:
        splits, share = values.get("splits", {}), KINDS[self.name].train_share
        if share and values.get(self.name) is not None and isinstance(splits, dict):
            values["splits"] = {"train": share} | splits

    def check_upload(self, section: TaskSettings) -> None:
        for key, names in KINDS[self.name].files(section).items():
            check_inside_folder(f"{self.name}.{key}", *names)

    def obstacle(self, status: dict[str, Any]) -> str:
        return _progress(status) if status["missing_file"] else ""

    def offer_meanwhile(self, waiter: Participation) -> WaitingTask | None:
        version = waiter.study.version
        settings = self._settings(version)
        if not (settings.while_waiting and has_go_ahead(waiter.study, self)):
            return None
        pay = version.settings.pay.show(settings.per_item) if settings.per_item else ""
        return WaitingTask(reverse("annotation:meanwhile", args=[token_for(waiter)]), settings.title, pay)

    def is_used(self, version: StudyVersion) -> bool:
        return version.values.get(self.name) is not None

    def briefing(self, version: StudyVersion) -> Briefing:
        return self._settings(version)

    def prepare(self, study: Study, file: StudyFile, images: Sequence[Image]) -> None:
        prepare_task_set(study, self.name, file.path.parent)

    def needs_workers(
        self, study: Study, worker: Worker | None = None, neighbours: Collection[int] = ()
    ) -> bool:
        task_set = study.task_sets.get(name=self.name)
        items = items_for(task_set, worker, neighbours)
        return task_set.state != TaskSet.State.WAITING and has_places(items)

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
            most,
            min(settings.items_for_base, most or settings.items_for_base),
        )

    def pace(self, study: Study) -> Pace:
        return pace_of(study.task_sets.get(name=self.name))

    def demand(self, study: Study) -> Demand:
        return demand_of(study.task_sets.get(name=self.name))

    def is_earning(self, participation: Participation) -> bool:
        return participation.leases.filter(state=Lease.State.HELD).exists()

    def finish(self, participation: Participation) -> None:
        leasing.finish(participation)

    def count_unreviewed(self, participation: Participation) -> int:
        kept = Verdict.objects.filter(task_set__study=participation.study_id, task_set__name=self.name)
        if kept.filter(worker=participation.worker_id, ruling="keep").exists():
            return 0
        return participation.leases.filter(state=Lease.State.ANSWERED, excluded=False).count()

    def exclude_unreviewed(self, participation: Participation) -> None:
        overrule(participation.study.task_sets.get(name=self.name).pk, participation.worker, "exclude")

    def seconds_worked(self, study: Study) -> dict[int, float]:
        return seconds_on_items(study.task_sets.get(name=self.name))

    def page(self, request: HttpRequest, participation: Participation) -> HttpResponse:
        return work_page(request, participation)

    def status(self, study: Study) -> dict[str, Any]:
        return status_of(study.task_sets.get(name=self.name))

    def console_panel(self, study: Study, status: dict[str, Any]) -> SafeString:
        context = {"name": self.name, "study": study, "status": status, "progress": _progress(status)}
        return render_to_string("annotation/status.html", context)

    def progress(self, study: Study, since: datetime) -> Progress:
        return progress_of(study.task_sets.get(name=self.name), since)

    def live_panel(self, study: Study) -> SafeString:
        context = answering_now(study, self.name) | {"study": study, "label": self.label}
        return render_to_string("annotation/live.html", context)

    def worker_panel(self, participation: Participation) -> SafeString:
        return render_to_string(
            "annotation/worker.html", work_of(participation) | {"study": participation.study}
        )

    def previews(self, visitor: Participation) -> dict[str, Preview]:
        return {"An item": partial(preview_page, visitor=visitor)}

    def describe(self, status: dict[str, Any]) -> list[tuple[str, str]]:
        details = [
            *status["notes"],
            *(f"excluded {worker}: {why}" for worker, why in status["excluded"].items()),
        ]
        return [(self.name.title(), _progress(status)), *(("", detail) for detail in details)]

    def _settings(self, version: StudyVersion) -> TaskSettings:
        settings: TaskSettings = KINDS[self.name].settings_model.model_validate(version.values[self.name])
        return settings


def _progress(status: dict[str, Any]) -> str:
    if status["missing_file"]:
        return f"waiting for {status['missing_file']}; when it exists, run `crowdchat study update`"
    if status["state"] == TaskSet.State.WAITING:
        return "waiting for the stages before it"
    answers = f"{status['answers']:,} of {status['wanted']:,} answers"
    return f"{status['state']}, {answers} for {counted(status['items'], 'item')}"
