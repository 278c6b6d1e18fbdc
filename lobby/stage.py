"""The chat, as a stage of a study."""

from collections.abc import Collection, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.safestring import SafeString

from crowdchat.corpus.models import Conversation, Image
from crowdchat.errors import InputError
from crowdchat.runtime.terminal import counted
from crowdchat.studies.actions.review import review_conversation
from crowdchat.studies.links import token_for
from crowdchat.studies.models import Participation, Study, StudyVersion, Worker
from crowdchat.studies.partners import PARTNERS
from crowdchat.studies.results import Pace
from crowdchat.studies.stages import (
    Briefing,
    Demand,
    FormField,
    Phase,
    Preview,
    Progress,
    Rates,
    WorkerStage,
    stages_of,
    worker_stages_of,
)
from crowdchat.studies.studyfile import StudyFile
from crowdchat.studies.views import page_context
from lobby.actions import waiting
from lobby.actions.admission import admit
from lobby.actions.gallery import check_captions, check_target, stock_gallery
from lobby.actions.partners import offer_partners
from lobby.defaults import with_defaults
from lobby.frames import MAX_NOTE_CHARACTERS
from lobby.models import Attendance, Report
from lobby.previews import preview_screens
from lobby.protocols import PROTOCOLS
from lobby.queries.partners import loading_problem
from lobby.queries.progress import chat_progress, chat_status, places_left, study_barrier
from lobby.queries.watching import chats_of, lobby_now, unreviewed_chats
from lobby.queries.work import chat_demand, chat_rates
from lobby.settings import ChatSettings, chat_settings

RATING_LABELS = ("Very poor", "Poor", "Fair", "Good", "Very good")


class ChatStage(WorkerStage):
    name = "chat"
    phase = Phase.CHAT
    label = "Chat"
    summary = "Workers are paired in a lobby, and talk about a photo."
    settings_model = ChatSettings
    earning_kinds = ("chat", "partner_left", "waiting")
    knobs = (
        FormField(
            "protocol",
            "Protocol",
            "igc: both see the photo. visdial: one asks about a photo that only the other sees; "
            "it needs captions. search: one guides the other to a target image. "
            "Where you leave them as they are, the texts and the number of messages follow the protocol.",
            list(PROTOCOLS),
        ),
        FormField("target_conversations", "Conversations to collect", "Empty: as many as the images allow."),
        FormField("uses_per_image", "Conversations about each image", 'A number, or "unlimited".'),
        FormField("turns", "Messages in a chat"),
        FormField("chats_per_worker", "Chats for one worker, at most"),
        FormField("repeat_partners", "Two workers may chat more than once"),
    )

    def check(self, section: ChatSettings, image_count: int) -> None:
        if section.uses_per_image:
            check_target(section, image_count, image_count * section.uses_per_image)

    def complete(self, values: dict[str, Any]) -> None:
        if isinstance(values.get(self.name), dict):
            values |= with_defaults(values)

    def check_upload(self, section: ChatSettings) -> None:
        if section.models:
            PARTNERS.one().check_upload(section.models.systems)

    def for_rehearsal(self, section: ChatSettings) -> dict[str, Any]:
        values = section.model_dump(mode="json", exclude_unset=True)
        if section.models:
            values["models"]["systems"] = PARTNERS.one().for_rehearsal(section.models.systems)
        return values

    def obstacle(self, status: dict[str, Any]) -> str:
        problem = loading_problem(status["models"])
        return problem and f"{problem}; mend that, and run `crowdchat study update`"

    def is_used(self, version: StudyVersion) -> bool:
        return not version.settings.dataset

    def briefing(self, version: StudyVersion) -> Briefing:
        return version.settings

    def prepare(self, study: Study, file: StudyFile, images: Sequence[Image]) -> None:
        if not self.is_used(study.version):
            return
        chat = chat_settings(study.version)
        if other := study.rooms.exclude(version__values__chat__protocol=chat.protocol).first():
            raise InputError(
                f'chat.protocol cannot change once workers have met; keep "{other.settings.protocol}".'
            )
        for stage in (each for each in stages_of(study.version) if each.protocol not in ("", chat.protocol)):
            raise InputError(
                f'[{stage.name}] works on chats of the protocol "{stage.protocol}", not "{chat.protocol}"; '
                "remove it, or give it a study of its own that names a dataset."
            )
        if chat.rules.shows_caption:
            check_captions(images)
        if chat.rules.finder is not None and len(images) < 2:
            raise InputError("a search needs a gallery, and there is only one image; add more.")
        stock_gallery(study, images)
        offer_partners(study, file.path.parent, images)

    def is_done(self, study: Study) -> bool:
        return places_left(study, count_running=False) == 0

    def needs_workers(
        self, study: Study, worker: Worker | None = None, neighbours: Collection[int] = ()
    ) -> bool:
        return not study_barrier(study)

    def facts(self, version: StudyVersion) -> list[tuple[str, str]]:
        chat, pay = chat_settings(version), version.settings.pay
        facts = [
            ("Each chat", f"{chat.turns} messages, taking turns")
            if chat.rules.finder is None
            else ("Each chat", f"Up to {counted(chat.turns // 2, 'round')} of a message and an image"),
            (
                "How many",
                f"Up to {counted(chat.chats_per_worker, 'chat')}, while they last"
                if chat.chats_per_worker
                else "As you like",
            ),
        ]
        if chat.models:
            facts.append(
                (
                    "Your partner",
                    "May be a computer model"
                    if chat.models.share < 1 or chat.models.blind
                    else "A computer model",
                )
            )
        if pay.base:
            facts.append(
                (
                    "Base reward",
                    f"{pay.show(pay.base)}, paid once, if you begin a chat or wait the full time",
                )
            )
        if pay.per_chat:
            facts.append(("Pay", f"{pay.show(pay.per_chat)} for each complete chat"))
        if pay.pays_waiting:
            facts.append(
                ("Waiting", f"{pay.show(pay.per_minute_waiting)} a minute, up to {pay.show(pay.waiting_cap)}")
            )
        if pay.partner_left:
            facts.append(("If a partner leaves", pay.show(pay.partner_left)))
        if chat.broken_chats_per_worker:
            facts.append(
                (
                    "Leaving chats early",
                    f"After you leave {chat.broken_chats_per_worker:,}, you get no new ones",
                )
            )
        return facts

    def rates(self, version: StudyVersion) -> Rates:
        return chat_rates(version)

    def pace(self, study: Study) -> Pace:
        return Pace(chat_settings(study.version).expected_seconds)

    def demand(self, study: Study) -> Demand:
        return chat_demand(study)

    def is_earning(self, participation: Participation) -> bool:
        states = [Attendance.State.WAITING, Attendance.State.SEATED]
        return Attendance.objects.filter(pk=participation.pk, state__in=states).exists()

    def is_waiting(self, participation: Participation) -> bool:
        return Attendance.objects.filter(pk=participation.pk, state=Attendance.State.WAITING).exists()

    def finish(self, participation: Participation) -> None:
        admit(token_for(participation))
        waiting.finish(participation.pk)

    def count_unreviewed(self, participation: Participation) -> int:
        return unreviewed_chats(participation).count()

    def exclude_unreviewed(self, participation: Participation) -> None:
        for conversation in unreviewed_chats(participation).order_by("pk"):
            review_conversation(conversation.pk, Conversation.Review.EXCLUDED)

    def seconds_worked(self, study: Study) -> dict[int, float]:
        times = study.attendances.values_list("pk", "waited_ms", "chatted_ms")
        return {worker: (waited + chatted) / 1000 for worker, waited, chatted in times}

    def page(self, request: HttpRequest, participation: Participation) -> HttpResponse:
        token = token_for(participation)
        offers = (
            stage.offer_meanwhile(participation) for stage in worker_stages_of(participation.study.version)
        )
        context = {
            "socket_path": f"/ws/chat/{token}/",
            "gallery_path": reverse("lobby:gallery", args=[token]),
            "meanwhile": next(filter(None, offers), None),
        }
        return self._render(participation, context, request)

    def previews(self, visitor: Participation) -> dict[str, Preview]:
        return {
            title: partial(self._render, visitor, {"script": "lobby/preview.js", "preview": screen})
            for title, screen in preview_screens(visitor.study).items()
        }

    def _render(
        self, participation: Participation, own: dict[str, Any], request: HttpRequest
    ) -> HttpResponse:
        context = page_context(participation.study, self.name) | own
        context |= {
            "participation": participation,
            "chat": chat_settings(participation.study.version),
            "report_reasons": Report.Reason.choices,
            "rating_labels": RATING_LABELS,
            "max_note": MAX_NOTE_CHARACTERS,
        }
        return render(request, "lobby/page.html", context)

    def status(self, study: Study) -> dict[str, Any]:
        return chat_status(study)

    def console_panel(self, study: Study, status: dict[str, Any]) -> SafeString:
        return render_to_string("lobby/status.html", {"status": status, "study": study})

    def progress(self, study: Study, since: datetime) -> Progress:
        return chat_progress(study, since)

    def live_panel(self, study: Study) -> SafeString:
        return render_to_string("lobby/live.html", lobby_now(study) | {"study": study})

    def worker_panel(self, participation: Participation) -> SafeString:
        return render_to_string("lobby/worker.html", chats_of(participation) | {"study": participation.study})

    def describe(self, status: dict[str, Any]) -> list[tuple[str, str]]:
        reasons = ", ".join(
            f"{reason.replace('_', ' ')} {count:,}" for reason, count in status["unfinished"].items()
        )
        return [
            (
                "Complete",
                f"{status['complete']:,}" + (f" of {status['target']:,}" if status["target"] else ""),
            ),
            *(
                [("Of those", f"{status['taken_out']:,} excluded or withdrawn since")]
                if status["taken_out"]
                else []
            ),
            ("Now", f"{counted(status['running'], 'chat')} running, {status['waiting']:,} waiting"),
            ("Unfinished", reasons or "0"),
            *([("Practice", f"{status['practice']:,} with the bot")] if status["practice"] else []),
            *(("Model", _describe_model(name, found)) for name, found in status["models"].items()),
            ("Reports", f"{status['reports']:,}"),
            ("Images", f"{status['images']:,} ({status['images_used']:,} used)"),
        ]


def _describe_model(name: str, found: dict[str, Any]) -> str:
    counts = f"{name}: {found['state']}, {found['complete']:,} complete, {found['failed']:,} failed"
    return ". ".join(filter(None, [counts, found["note"], found["problem"]]))
