"""Made-up states of the chat page, for a researcher to see each of its screens."""

from typing import Any

from crowdchat.corpus.serving import credit_line, describe_image
from crowdchat.studies.links import console_image_path
from crowdchat.studies.models import Study
from lobby.notices import notice_frame
from lobby.protocols.base import SEATS
from lobby.settings import chat_settings

PHOTOS_SHOWN = 8
LINES = ("The first message stands here.", "Is this where the partner replies?")


def preview_screens(study: Study) -> dict[str, dict[str, Any]]:
    """By title: a `state` frame, and the photos of its gallery."""
    chat, pay = chat_settings(study.version), study.version.settings.pay
    items = study.gallery.filter(offered=True).select_related("image__picture")
    photos = [
        {
            "url": console_image_path(study, image.pk),
            "thumbnail": console_image_path(study, image.pk, "thumbnail"),
            "width": image.picture.width,
            "height": image.picture.height,
            "description": describe_image(image.name, image.caption, image.tags),
            "credit": credit_line(image.credit, image.licence),
            "caption": image.caption if chat.rules.shows_caption else None,
        }
        for image in (item.image for item in items.order_by("uses", "rank_in_tag", "lot")[:PHOTOS_SHOWN])
        if image.picture
    ]
    turns = [{"number": n, "mine": n == 1, "text": text} for n, text in enumerate(LINES[: chat.turns - 1], 1)]
    seats = [seat for seat in SEATS if chat.people_in_a_chat == 2 or seat != chat.model_seat]
    room = {"id": 0, "i_pick": True, "partner_present": True, "turns": [], "total_turns": chat.turns}
    room |= {
        "min_characters": chat.min_characters,
        "max_characters": chat.max_characters,
        "allow_paste": True,
        "turns_a_round": chat.rules.turns_a_round,
        "introduction": chat.rules.introduction(seats[0]),
        "partner_is_model": bool(chat.models and chat.models.share == 1 and not chat.models.blind),
    }
    talk = room | {"started": True, "image": photos[0] if photos else None, "turns": turns}
    talk["caption"] = photos[0]["caption"] if photos else None
    if chat.rules.finder is not None and photos:
        talk |= {"first_shown": photos[-1], "turns": turns[:1]}
    live = talk | {"turn_count": len(turns), "my_turn": True, "prompt": chat.rules.prompt(len(turns) + 1)}
    chatting = {"Chatting": live}
    if chat.rules.blind_seats:  # the two sides see different things
        chatting = {
            f"Chatting as the {role}": live
            | {"turns": [turn | {"mine": seat == 0} for turn in turns[:seat]], "turn_count": seat}
            | {"prompt": chat.rules.prompt(seat + 1), "introduction": chat.rules.introduction(seat)}
            | {"i_find": seat == chat.rules.finder}
            | ({"image": None} if seat in chat.rules.blind_seats else {})
            for seat, role in enumerate(chat.rules.roles)
            if seat in seats
        }
    over = talk | {"turn_count": chat.turns}
    rate = {"per_minute_text": pay.show(pay.per_minute_waiting), "seconds_left": chat.timers.wait_seconds}
    usual = {
        "chats_completed": 0,
        "chats_allowed": chat.chats_per_worker,
        "breaks_left": chat.broken_chats_per_worker,
        "earned_text": pay.is_paid and pay.show(pay.base * 0),
        "per_chat_text": pay.show(pay.per_chat) if pay.per_chat else None,
        "base_text": pay.show(pay.base) if pay.base else None,
    }

    def screen(step: str, seconds_left: int | None, **more: Any) -> dict[str, Any]:
        return {"state": usual | {"step": step, "seconds_left": seconds_left, **more}, "photos": photos}

    waiting_pay = rate if pay.pays_waiting else None
    screens = {
        "Waiting": screen("waiting", chat.timers.wait_seconds, waited_seconds=0, waiting_pay=waiting_pay),
        "Partner found": screen("ready", chat.timers.ready_seconds, room=room),
    }
    if chat.rules.picker in seats:
        screens["Picking a photo"] = screen("picking", chat.timers.pick_seconds, room=room)
    for title, each in chatting.items():
        screens[title] = screen("chatting", chat.timers.turn_seconds, room=each)
    if chat.ask_for_rating:
        screens["Rating the chat"] = screen("rating", None, room=over)
    return screens | {"After a chat": screen("idle", None, room=over, notice=notice_frame("complete"))}
