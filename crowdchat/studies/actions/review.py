"""A researcher's review of a conversation. Pay is never touched."""

import re
from collections.abc import Collection, Iterable

from django.db import transaction

from crowdchat.corpus.models import Conversation, Reference, Turn
from crowdchat.corpus.queries import sole_writers
from crowdchat.corpus.screening import screen_some
from crowdchat.corpus.text import REDACTED, one_line
from crowdchat.errors import InputError
from crowdchat.runtime.errands import discard_files
from crowdchat.studies.keepers import Rewriting, keepers


@transaction.atomic
def review_conversation(conversation_id: int, review: str) -> None:
    """`review` is accepted, excluded, or empty to undo either."""
    conversation = _lock(conversation_id)
    was_excluded = conversation.review == Conversation.Review.EXCLUDED
    conversation.review = review
    conversation.save(update_fields=["review"])
    if was_excluded != (review == Conversation.Review.EXCLUDED):
        for keeper in keepers():
            keeper.follow_review(conversation)
        _discard_downloads(conversation)


@transaction.atomic
def redact(conversation_id: int, words: str) -> int:
    """Take `words` out of its turns, references and comments, for good. Returns how many held them."""
    conversation = _lock(conversation_id)
    if not words.strip():
        raise InputError("Say which words to redact.")
    lines: list[Turn | Reference] = [*conversation.turns.all(), *conversation.references.all()]
    changed = {line: new for line in lines if (new := without(words, line.text)) != line.text}
    commented = [each for each in conversation.speakers.all() if without(words, each.comment) != each.comment]
    if not (changed or commented):
        raise InputError("This conversation does not hold those words; copy them as they are written.")
    screen_some(itself := Conversation.objects.filter(pk=conversation.pk))  # while it is as it was typed
    rewriting = plan_rewriting([conversation.pk], changed.items())
    for keeper in keepers():
        keeper.redact(conversation, words, rewriting)
    for line, text in changed.items():
        line.text = text
        line.save(update_fields=["text"])
    for speaker in commented:
        speaker.comment = without(words, speaker.comment)
        speaker.save(update_fields=["comment"])
    itself.update(is_screened=False)
    screen_some(itself)
    _discard_downloads(conversation)
    return len(changed) + len(commented)


def without(words: str, text: str) -> str:
    """In any letter case and spacing, and never within a longer word: "Al" leaves "also" alone."""
    pattern = r"\s+".join(map(re.escape, words.split()))
    before, after = (
        "[A-Za-z]" if re.match("[A-Za-z]", end) else "(?!)" for end in (words.strip()[0], words.strip()[-1])
    )
    return re.sub(
        rf"{re.escape(REDACTED)}|(?<!{before}){pattern}(?!{after})", REDACTED, text, flags=re.IGNORECASE
    )


def plan_rewriting(
    conversations: Collection[int], changes: Iterable[tuple[Turn | Reference, str]]
) -> Rewriting:
    """Before the lines change, since it asks who else wrote them."""
    changes = list(changes)
    own = sole_writers({line.text for line, _ in changes})
    return Rewriting(
        conversations,
        {line.speaker for line, _ in changes},
        {one_line(line.text): one_line(new) for line, new in changes},
        {one_line(line.text): one_line(new) for line, new in changes if line.text in own},
    )


def _discard_downloads(conversation: Conversation) -> None:
    discard_files(list(conversation.dataset.studies.values_list("name", flat=True)))


def _lock(conversation_id: int) -> Conversation:
    conversation = Conversation.objects.select_for_update(no_key=True).get(pk=conversation_id)
    if conversation.status == Conversation.Status.RUNNING:
        raise InputError("This chat is still running; review it once it has ended.")
    return conversation
