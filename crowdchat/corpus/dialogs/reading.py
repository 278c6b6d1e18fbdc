"""Reading dialogs out of the corpus, round by round."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from django.db.models import F, QuerySet

from crowdchat.corpus.dialogs.pools import HIDDEN, Options, phrases_of
from crowdchat.corpus.models import Conversation, Dataset, Dialog, Phrase, Round, Turn

BATCH = 500


@dataclass(frozen=True, slots=True)
class Offer:
    """A round's options, and what is known of them."""

    id: int
    options: Sequence[str]
    truth: int | None
    relevance: list[float] | None


@dataclass(frozen=True)
class ReadDialog:
    conversation: Conversation  # with its image and picture
    number: int | None  # its image_id, once it has one
    texts: Mapping[int, str]  # by turn
    speakers: Mapping[int, str]
    offers: Mapping[int, Offer]  # by round

    @property
    def rounds(self) -> range:
        return range(1, max((max(self.texts, default=0) + 1) // 2, max(self.offers, default=0)) + 1)

    def question(self, round: int) -> str:
        return self.texts.get(2 * round - 1, "")

    def answer(self, round: int) -> str:
        return self.texts.get(2 * round, "")

    def history(self, round: int) -> tuple[str, ...]:
        """Question, answer, question and so on, up to the round."""
        return tuple(self.texts.get(number, "") for number in range(1, 2 * round - 1))


class OfferReader:
    """Reads each pool once."""

    def __init__(self) -> None:
        self._phrases = cache(phrases_of)

    def read(self, texts: Mapping[int, Mapping[int, str]]) -> dict[int, tuple[int, dict[int, Offer]]]:
        """Given turns by conversation, the image_id and the offers of each that has an image_id."""
        dialogs = Dialog.objects.filter(pk__in=list(texts)).in_bulk() if texts else {}
        found = {pk: (dialog.number, dict[int, Offer]()) for pk, dialog in dialogs.items()}
        rows = Round.objects.filter(dialog__in=list(dialogs)).order_by("dialog", "number")
        for id, pk, number, places, truth, relevance in rows.values_list(
            "pk", "dialog", "number", "options", "truth", "relevance__scores"
        ):
            options = Options(
                self._phrases(dialogs[pk].pool_id), places, truth, texts[pk].get(2 * number, "")
            )
            found[pk][1][number] = Offer(id, options, truth, relevance)
        return found


def read_dialogs(conversations: QuerySet[Conversation], *, with_offers: bool = True) -> Iterator[ReadDialog]:
    """Oldest first, a batch at a time."""
    ordered, after, reader = conversations.select_related("image__picture").order_by("pk"), 0, OfferReader()
    while batch := list(ordered.filter(pk__gt=after)[:BATCH]):
        after = batch[-1].pk
        texts: dict[int, dict[int, str]] = {each.pk: {} for each in batch}
        speakers: defaultdict[int, dict[int, str]] = defaultdict(dict)
        turns = Turn.objects.filter(conversation__in=batch)
        for pk, number, speaker, text in turns.values_list("conversation", "number", "speaker", "text"):
            texts[pk][number], speakers[pk][number] = text, speaker
        stored = reader.read(texts) if with_offers else {}
        for each in batch:
            image_id, offers = stored.get(each.pk, (None, {}))
            yield ReadDialog(each, image_id, texts[each.pk], speakers[each.pk], offers)


def count_dialogs(dataset: Dataset) -> dict[str, int]:
    dialogs = dataset.usable_dialogs()
    questions = Turn.objects.filter(conversation__in=dialogs).alias(side=F("number") % 2).filter(side=1)
    offered = Round.objects.filter(dialog__conversation__in=dialogs)
    return {
        "dialogs": dialogs.count(),
        "rounds": questions.count(),
        "with_options": offered.count(),
        "with_relevance": offered.exclude(relevance=None).count(),
    }


def read_round(round_id: int) -> tuple[list[str], list[str]]:
    """The turns before its question, and its options, as they stand now."""
    round = Round.objects.select_related("dialog").get(pk=round_id)
    turns = dict(Turn.objects.filter(conversation=round.dialog_id).values_list("number", "text"))
    phrases = Phrase.objects.filter(pool=round.dialog.pool_id, is_question=False, place__in=round.options)
    texts = {each.place: HIDDEN if each.is_hidden else each.text for each in phrases}
    options = Options(
        [texts[place] for place in round.options],
        range(len(round.options)),
        round.truth,
        turns.get(2 * round.number, ""),
    )
    return [turns.get(number, "") for number in range(1, 2 * round.number - 1)], list(options)
