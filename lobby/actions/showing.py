"""A finder's turns, which are images. One that shows the target completes the chat."""

from datetime import timedelta
from random import randrange

from django.db import transaction
from django.db.models import QuerySet

from crowdchat.corpus.models import Conversation, Image
from crowdchat.errors import Refusal
from crowdchat.studies.models import Study
from lobby.actions.attendance import publish
from lobby.actions.ending import end_room
from lobby.actions.locked_room import LockedRoom
from lobby.frames import ShowFrame
from lobby.models import Room
from lobby.protocols.base import not_your_turn


def shown_so_far(conversation: Conversation) -> list[int]:
    """Image ids, in order."""
    later = conversation.turns.exclude(shown=None).values_list("shown", flat=True)
    return list(filter(None, [conversation.first_shown_id, *later]))


def draw_image(study: Study, but: list[int]) -> Image | None:
    others = _offered(study).exclude(pk__in=but).order_by("pk")
    return others[randrange(count)] if (count := others.count()) else None


@transaction.atomic
def show_image(participation_id: int, frame: ShowFrame) -> None:
    """Safe to repeat."""
    locked, seat = LockedRoom.lock_for(participation_id, frame.room)
    room, conversation = locked.room, locked.room.conversation
    if seat.position != room.settings.rules.finder:
        raise Refusal("no_images", "You answer in words in this chat.")
    if conversation is None:
        raise not_your_turn()
    speaker = conversation.speakers.get(position=seat.position).pseudonym
    if sent := conversation.turns.filter(speaker=speaker, client_id=frame.id).first():
        if (sent.number, sent.shown_id) != (frame.number, frame.image):
            raise Refusal("id_reused", "Another image was already sent under this id.")
        return
    if room.phase == Room.Phase.ENDED:
        raise Refusal("room_ended", "This chat had already ended.")
    if not _is_due(room, frame.number):
        raise Refusal("not_your_turn", "Please wait for your partner’s message first.")
    if frame.image in shown_so_far(conversation):
        raise Refusal(
            "shown_before", "That one has been shown, and is not the target. Please choose another."
        )
    if (image := _offered(room.study).filter(pk=frame.image).first()) is None:
        raise Refusal("image_taken", "That image is no longer in the gallery. Please choose another.")
    _store(locked, speaker, frame.id, image)


@transaction.atomic
def show_unattended(
    room: Room, speaker: str, image: Image, rank: int | None = None, among: int | None = None
) -> None:
    """For a bot or a model, unless the room has moved on since it was read."""
    locked, number = LockedRoom.lock(room.pk), room.turn_count + 1
    if _is_due(locked.room, number) and room.settings.rules.finder not in locked.people:
        _store(locked, speaker, f"bot-{number}", image, rank, among)


def _offered(study: Study) -> QuerySet[Image]:
    return Image.objects.filter(gallery_item__study=study, gallery_item__offered=True)


def _is_due(room: Room, number: int) -> bool:
    rules, is_next = room.settings.rules, room.phase == Room.Phase.CHATTING and number == room.turn_count + 1
    return is_next and rules.speaker(number) == rules.finder


def _store(
    locked: LockedRoom, speaker: str, id: str, image: Image, rank: int | None = None, among: int | None = None
) -> None:
    room = locked.room
    assert room.conversation and room.turn_began_at
    room.turn_count += 1
    room.conversation.turns.create(
        number=room.turn_count,
        speaker=speaker,
        text=image.name,
        shown=image,
        rank=rank,
        among=among,
        client_id=id,
        sent_at=locked.now,
        elapsed_ms=max(0, (locked.now - room.turn_began_at) // timedelta(milliseconds=1)),
    )
    room.turn_began_at = locked.now
    if image.pk == room.conversation.image_id or room.settings.rules.is_finished(room.turn_count):
        end_room(locked, Room.Ending.COMPLETE)
    else:
        room.deadline = locked.now + timedelta(seconds=room.settings.timers.turn_seconds)
        room.save()
        publish(*locked.people.values())
