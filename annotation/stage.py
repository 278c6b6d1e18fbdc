"""Each kind of task, as a stage of a study."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from django.db.models import Count, Min, QuerySet, Sum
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
from annotation.queries import TIME_TAKEN, demand_of, has_places, items_for, leases_of, pace_of, status_of
from annotation.views import preview_page, work_page
from crowdchat.corpus.models import Image
from crowdchat.runtime.clock import database_now
from crowdchat.runtime.terminal import Fact, counted
from crowdchat.sections import FormField
from crowdchat.studies.links import token_for
from crowdchat.studies.models import Participation, Study, StudyVersion, Worker
from crowdchat.studies.pipeline import has_go_ahead
from crowdchat.studies.results import Pace, StageStatus
from crowdchat.studies.stage_parts import (
    Briefing,
    Preview,
    Rates,
    StagePages,
    StagePay,
    StageSection,
    WaitingTask,
    WorkDisplay,
)
from crowdchat.studies.stages import Demand, Phase, Progress, WorkerStage, stage_named
from crowdchat.studies.studyfile import check_inside_folder

_COLLECTING = ("best", "references", "relative")
MOST_SHOWN = 12


@dataclass
class _OfOneKind:
    name: str

    def _settings(self, version: StudyVersion) -> TaskSettings:
        settings: TaskSettings = KINDS[self.name].settings_model.model_validate(version.values[self.name])
        return settings


class TaskSection(StageSection):
    def __init__(self, name: str) -> None:
        self.name, self.model = name, KINDS[name].settings_model
        self.form_fields = (
            FormField("answers_per_item", "Workers for each item"),
            FormField("per_item", "Pay for an item"),
            *KINDS[name].form_fields,
        )

    def complete(self, values: dict[str, Any]) -> None:
        splits, share = values.get("splits", {}), KINDS[self.name].train_share
        if share and values.get(self.name) is not None and isinstance(splits, dict):
            values["splits"] = {"train": share} | splits

    def check_upload(self, section: TaskSettings) -> None:
        for key, names in KINDS[self.name].files(section).items():
            check_inside_folder(f"{self.name}.{key}", *names)


class TaskPay(_OfOneKind, StagePay):
    earning_kinds = ("item",)

    def rates(self, version: StudyVersion) -> Rates:
        settings = self._settings(version)
        pay, most = version.settings.pay.minor(settings.per_item), settings.items_per_worker
        return Rates("item", pay, most, min(settings.items_for_base, most or settings.items_for_base))

    def pace(self, study: Study) -> Pace:
        return pace_of(study.task_sets.get(name=self.name))

    def is_earning(self, participation: Participation) -> bool:
        return participation.leases.filter(state=Lease.State.HELD).exists()

    def seconds_worked(self, study: Study) -> dict[int, float]:
        theirs = leases_of(study.task_sets.get(name=self.name)).filter(participation__stage=self.name)
        times = theirs.exclude(answered_at=None).values_list("participation").annotate(time=Sum(TIME_TAKEN))
        return {participation: time.total_seconds() for participation, time in times}


class TaskPages(_OfOneKind, StagePages):
    def briefing(self, version: StudyVersion) -> Briefing:
        return self._settings(version)

    def facts(self, version: StudyVersion) -> list[Fact]:
        settings, pay = self._settings(version), version.settings.pay
        most = f"Up to {counted(limit, 'item')}" if (limit := settings.items_per_worker) else "As you like"
        facts = [("How many", f"{most}, while they last")]
        if pay.base:
            items = counted(settings.items_for_base, "item")
            facts.append(("Base reward", f"{pay.show(pay.base)}, for {items} or more"))
        if settings.per_item:
            facts.append(("Pay", f"{pay.show(settings.per_item)} for each item"))
        return facts

    def work(self, request: HttpRequest, participation: Participation) -> HttpResponse:
        return work_page(request, participation)

    def previews(self, visitor: Participation) -> dict[str, Preview]:
        return {"An item": partial(preview_page, visitor=visitor)}

    def waiting_task(self, waiter: Participation) -> WaitingTask | None:
        version = waiter.study.version
        settings = self._settings(version)
        if not (settings.while_waiting and has_go_ahead(waiter.study, stage_named(self.name))):
            return None
        pay = version.settings.pay.show(settings.per_item) if settings.per_item else ""
        return WaitingTask(reverse("annotation:meanwhile", args=[token_for(waiter)]), settings.title, pay)


class TaskDisplay(_OfOneKind, WorkDisplay):
    def describe(self, status: StageStatus) -> Iterator[Fact]:
        yield self.name.title(), _progress(status)
        yield from (("", note) for note in status["notes"])
        yield from (("", f"excluded {worker}: {why}") for worker, why in status["excluded"].items())

    def console_panel(self, study: Study, status: StageStatus) -> SafeString:
        context = {"name": self.name, "study": study, "status": status, "progress": _progress(status)}
        return render_to_string("annotation/status.html", context)

    def live_panel(self, study: Study) -> SafeString:
        held = Lease.objects.filter(
            state=Lease.State.HELD, item__task_set__study=study, item__task_set__name=self.name
        )
        now = database_now()
        rows = list(held.order_by("deadline").values_list("worker__pseudonym", "leased_at"))
        workers = [(who, (now - since).total_seconds()) for who, since in rows[:MOST_SHOWN]]
        context = {"study": study, "label": KINDS[self.name].label, "count": len(rows), "workers": workers}
        return render_to_string("annotation/live.html", context)

    def worker_panel(self, participation: Participation) -> SafeString:
        leases = participation.leases.all()
        answered = leases.filter(state=Lease.State.ANSWERED).order_by("-pk")
        times = answered.values_list("leased_at", "answered_at")
        seconds = [(end - start).total_seconds() for start, end in times if end]
        written = answered.filter(answer__has_key="text").values_list("answer__text", flat=True)
        context = {
            "study": participation.study,
            "states": dict(leases.values_list("state").annotate(Count("pk")).order_by("state")),
            "seconds": median(seconds) if seconds else None,
            "written": written[:MOST_SHOWN],
            "verdict": _verdicts_on(participation).first(),
        }
        return render_to_string("annotation/worker.html", context)


class TaskStage(WorkerStage):
    def __init__(self, name: str) -> None:
        kind = KINDS[name]
        self.name, self.label, self.summary, self.protocol = name, kind.label, kind.summary, kind.protocol
        self.phase = Phase.COLLECT if name in _COLLECTING else Phase.JUDGE
        self.section, self.display = TaskSection(name), TaskDisplay(name)
        self.pay, self.pages = TaskPay(name), TaskPages(name)

    def obstacle(self, status: StageStatus) -> str:
        return _progress(status) if status["missing_file"] else ""

    def prepare(self, study: Study, folder: Path, images: Sequence[Image]) -> None:
        prepare_task_set(study, self.name, folder)

    def needs_workers(
        self, study: Study, worker: Worker | None = None, neighbours: Collection[int] = ()
    ) -> bool:
        task_set = study.task_sets.get(name=self.name)
        items = items_for(task_set, worker, neighbours)
        return task_set.state != TaskSet.State.WAITING and has_places(items)

    def is_done(self, study: Study) -> bool:
        return study.task_sets.filter(name=self.name, state=TaskSet.State.DONE).exists()

    def demand(self, study: Study) -> Demand:
        return demand_of(study.task_sets.get(name=self.name))

    def finish(self, participation: Participation) -> None:
        leasing.finish(participation)

    def count_unreviewed(self, participation: Participation) -> int:
        if _verdicts_on(participation).filter(ruling="keep").exists():
            return 0
        return participation.leases.filter(state=Lease.State.ANSWERED, excluded=False).count()

    def exclude_unreviewed(self, participation: Participation) -> None:
        overrule(participation.study.task_sets.get(name=self.name).pk, participation.worker, "exclude")

    def status(self, study: Study) -> StageStatus:
        return status_of(study.task_sets.get(name=self.name))

    def progress(self, study: Study, since: datetime) -> Progress:
        task_set = study.task_sets.get(name=self.name)
        lately = leases_of(task_set).filter(state=Lease.State.ANSWERED, excluded=False, answered_at__gt=since)
        found, demand = lately.aggregate(count=Count("pk"), first=Min("answered_at")), demand_of(task_set)
        return Progress((demand.units or 0) + demand.working, found["count"], found["first"])


def _verdicts_on(participation: Participation) -> QuerySet[Verdict]:
    stage = {"task_set__study": participation.study_id, "task_set__name": participation.stage}
    return Verdict.objects.filter(worker=participation.worker_id, **stage)


def _progress(status: StageStatus) -> str:
    if status["missing_file"]:
        return f"waiting for {status['missing_file']}; when it exists, run `crowdchat study update`"
    if status["state"] == TaskSet.State.WAITING:
        return "waiting for the stages before it"
    answers = f"{status['answers']:,} of {status['wanted']:,} answers"
    return f"{status['state']}, {answers} for {counted(status['items'], 'item')}"
