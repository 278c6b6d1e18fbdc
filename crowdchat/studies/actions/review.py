"""A researcher's review of a conversation. Pay is never touched."""

from collections.abc import Collection

from django.db import transaction

from crowdchat.corpus.models import Conversation, Reference, Tombstone, Turn
from crowdchat.corpus.queries import sole_writers
from crowdchat.corpus.redacting import without
from crowdchat.corpus.screening import screen_some
from crowdchat.corpus.text import one_line
from crowdchat.corpus.tombstones import record_removal, record_words
from crowdchat.errors import InputError
from crowdchat.studies.copies import copies_of
from crowdchat.studies.erasure import ERASURE_HANDLERS, Rewriting, rewrite_rows
from crowdchat.studies.option_erasure import clear_copied_options
from crowdchat.studies.removals import discard_downloads, note_removal


@transaction.atomic
def review_conversation(conversation_id: int, review: str) -> None:
    """`review` is accepted, excluded, or empty to undo either."""
    conversation = _lock(conversation_id)
    was_excluded = conversation.review == Conversation.Review.EXCLUDED
    conversation.review = review
    conversation.save(update_fields=["review"])
    if was_excluded != (review == Conversation.Review.EXCLUDED):
        note_removal(conversation.dataset_id)
        for handler in ERASURE_HANDLERS:
            handler.follow_review(conversation)
        discard_downloads(conversation.dataset_id)


@transaction.atomic
def redact(conversation_id: int, words: str) -> int:
    """Take `words` out of all that was written in it, about it or for it. Returns how many held them.

    Its copies in other datasets are redacted too.
    """
    if not words.strip():
        raise InputError("Say which words to redact.")
    itself = Conversation.objects.filter(pk=conversation_id)
    ids = sorted([conversation_id, *copies_of(itself).values_list("pk", flat=True)])
    if not (held := sum(_redact(conversation, words) for conversation in list(map(_lock, ids)))):
        raise InputError("This conversation does not hold those words; copy them as they are written.")
    return held


def _redact(conversation: Conversation, words: str) -> int:
    note_removal(conversation.dataset_id)
    screen_some(itself := Conversation.objects.filter(pk=conversation.pk))  # while it is as it was typed
    lines: list[Turn | Reference] = [*conversation.turns.all(), *conversation.references.all()]
    lines = [line for line in lines if without(words, line.text) != line.text]
    rewriting = plan_rewriting([conversation.pk], lines, words)
    record_words(conversation.pk, words)
    record_removal(lines, rewriting.own_lines, Tombstone.Kind.REDACTED)
    held = sum(handler.redact(conversation, rewriting) for handler in ERASURE_HANDLERS)
    held += rewrite_rows(lines, "text", rewriting.of_line)
    clear_copied_options(rewriting)
    itself.update(is_screened=False)
    screen_some(itself)
    discard_downloads(conversation.dataset_id)
    return held


def plan_rewriting(
    conversations: Collection[int], lines: Collection[Turn | Reference], words: str | None = None
) -> Rewriting:
    """Call it before the lines change, since it asks who else wrote them."""
    texts = {line.text for line in lines}
    own = set(map(one_line, sole_writers(texts)))
    return Rewriting(conversations, {line.speaker for line in lines}, set(map(one_line, texts)), own, words)


def _lock(conversation_id: int) -> Conversation:
    conversation = Conversation.objects.select_for_update(no_key=True).get(pk=conversation_id)
    if conversation.status == Conversation.Status.RUNNING:
        raise InputError("This chat is still running; review it once it has ended.")
    return conversation
