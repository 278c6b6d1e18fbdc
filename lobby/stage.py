"""The chat, as a stage of a study."""

from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.safestring import SafeString

from crowdchat.corpus.models import Image
from crowdchat.runtime.terminal import counted
from crowdchat.studies.links import token_for
from crowdchat.studies.models import Participation, Study, StudyVersion, Worker
from crowdchat.studies.stages import Briefing, Demand, Rates, Stage, WorkerStage
from crowdchat.studies.studyfile import StudyFile
from crowdchat.studies.views import page_context
from lobby.actions import waiting
from lobby.actions.attendance import admit
from lobby.actions.gallery import check_target, stock_gallery
from lobby.frames import MAX_NOTE_CHARACTERS
from lobby.models import Attendance, Report
from lobby.queries.progress import chat_status, places_left, recent_reports, study_barrier
from lobby.queries.work import chat_demand, chat_rates
from lobby.settings import ChatSettings, chat_settings

RATING_LABELS = ("Very poor", "Poor", "Fair", "Good", "Very good")


class ChatStage(WorkerStage):
    name = "chat"
    settings_model = ChatSettings

    def check(self, section: ChatSettings, image_count: int) -> None:
        if section.uses_per_image:
            check_target(section, image_count, image_count * section.uses_per_image)

    def is_used(self, version: StudyVersion) -> bool:
        return not version.settings.dataset

    def briefing(self, version: StudyVersion) -> Briefing:
        return version.settings

    def prepare(self, study: Study, file: StudyFile, images: Sequence[Image]) -> None:
        if self.is_used(study.version):
            stock_gallery(study, images)

    def is_done(self, study: Study) -> bool:
        return places_left(study, count_running=False) == 0

    def needs_workers(self, study: Study, worker: Worker | None = None) -> bool:
        return not study_barrier(study)

    def facts(self, version: StudyVersion) -> list[tuple[str, str]]:
        chat, pay = chat_settings(version), version.settings.pay
        facts = [
            ("Each chat", f"{chat.turns} messages, taking turns"),
            (
                "How many",
                f"Up to {counted(chat.chats_per_worker, 'chat')}" if chat.chats_per_worker else "As you like",
            ),
        ]
        if pay.base:
            facts.append(("Base reward", f"{pay.show(pay.base)}, for one chat or one full wait"))
        if pay.per_chat:
            facts.append(("Pay", f"{pay.show(pay.per_chat)} for each complete chat"))
        if pay.pays_waiting:
            facts.append(
                ("Waiting", f"{pay.show(pay.per_minute_waiting)} a minute, up to {pay.show(pay.waiting_cap)}")
            )
        if pay.partner_left:
            facts.append(("If a partner leaves", pay.show(pay.partner_left)))
        if chat.broken_chats_per_worker:
            facts.append(("If you end chats early", f"No more after {chat.broken_chats_per_worker:,}"))
        return facts

    def rates(self, version: StudyVersion) -> Rates:
        return chat_rates(version)

    def demand(self, study: Study) -> Demand:
        return chat_demand(study)

    def is_earning(self, participation: Participation) -> bool:
        states = [Attendance.State.WAITING, Attendance.State.SEATED]
        return Attendance.objects.filter(pk=participation.pk, state__in=states).exists()

    def finish(self, participation: Participation) -> None:
        admit(token_for(participation))
        waiting.finish(participation.pk)

    def seconds_worked(self, study: Study) -> dict[int, float]:
        times = study.attendances.values_list("pk", "waited_ms", "chatted_ms")
        return {worker: (waited + chatted) / 1000 for worker, waited, chatted in times}

    def page(self, request: HttpRequest, participation: Participation) -> HttpResponse:
        token = token_for(participation)
        context = page_context(participation.study, self.name) | {
            "participation": participation,
            "chat": chat_settings(participation.study.version),
            "socket_path": f"/ws/chat/{token}/",
            "gallery_path": reverse("lobby:gallery", args=[token]),
            "report_reasons": Report.Reason.choices,
            "rating_labels": RATING_LABELS,
            "max_note": MAX_NOTE_CHARACTERS,
        }
        return render(request, "lobby/page.html", context)

    def status(self, study: Study) -> dict[str, Any]:
        return chat_status(study)

    def console_panel(self, study: Study, status: dict[str, Any]) -> SafeString:
        return render_to_string("lobby/status.html", {"status": status, "reports": recent_reports(study)})

    def describe(self, status: dict[str, Any]) -> list[tuple[str, str]]:
        reasons = ", ".join(
            f"{reason.replace('_', ' ')} {count:,}" for reason, count in status["unfinished"].items()
        )
        return [
            (
                "Complete",
                f"{status['complete']:,}" + (f" of {status['target']:,}" if status["target"] else ""),
            ),
            ("Now", f"{counted(status['running'], 'chat')} running, {status['waiting']:,} waiting"),
            ("Unfinished", reasons or "0"),
            *([("Practice", f"{status['practice']:,} with the bot")] if status["practice"] else []),
            ("Reports", f"{status['reports']:,}"),
            ("Images", f"{status['images']:,} ({status['images_used']:,} used)"),
        ]


def chat_stages() -> list[Stage]:
    return [ChatStage()]
