"""Turning options into their places in a pool, and back."""

import json
from array import array
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from typing import overload

from crowdchat.corpus.formats import Lists
from crowdchat.corpus.models import Dataset, Phrase, Pool, Round
from crowdchat.corpus.text import storable
from crowdchat.runtime.db.rows import copy_in

HIDDEN = "[removed]"


class Options(Sequence[str]):
    """A round's options. The true one is read from its turn, so that it follows a redaction."""

    __slots__ = ("_answer", "_places", "_texts", "_truth")

    def __init__(self, texts: Sequence[str], places: Sequence[int], truth: int | None, answer: str) -> None:
        self._texts, self._places, self._answer = texts, array("i", places), answer
        is_changed = truth is not None and answer and texts[places[truth]].strip() != answer
        self._truth = truth if is_changed else None

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[str]:
        texts = list(map(self._texts.__getitem__, self._places))
        if self._truth is not None:
            texts[self._truth] = self._answer
        return iter(texts)

    @overload
    def __getitem__(self, place: int) -> str: ...
    @overload
    def __getitem__(self, place: slice) -> list[str]: ...
    def __getitem__(self, place: int | slice) -> str | list[str]:
        return list(self)[place]


def phrases_of(pool_id: int, *, is_question: bool = False) -> list[str]:
    rows = Phrase.objects.filter(pool=pool_id, is_question=is_question).order_by("place")
    return [HIDDEN if is_hidden else text for text, is_hidden in rows.values_list("text", "is_hidden")]


def lists_of(pool: Pool) -> Lists:
    return Lists(pool.version, pool.label, phrases_of(pool.pk, is_question=True), phrases_of(pool.pk))


class PoolWriter:
    """Needs the dataset's lock. Without `lists` it is for the dataset's own pool, which grows."""

    def __init__(self, dataset: Dataset, lists: Lists | None = None) -> None:
        head = {"version": lists.version, "label": lists.label} if lists else {}
        digest = sha256(json.dumps(list(vars(lists).values())).encode()).hexdigest() if lists else ""
        self.pool, is_new = dataset.pools.get_or_create(digest=digest, defaults=head)
        if lists and is_new:
            self._store(enumerate(lists.questions), is_question=True)
            self._store(enumerate(lists.answers))
        stored = self.pool.phrases.filter(is_question=False).order_by("place").values_list("text", flat=True)
        texts = lists.answers if lists else list(stored)
        self._places = {text: place for place, text in reversed(list(enumerate(texts)))}
        self._count, self._fresh = len(texts), list[tuple[int, str]]()

    def places(self, options: Sequence[str]) -> list[int]:
        for text in (text for text in options if text not in self._places):
            self._places[text] = self._count
            self._fresh.append((self._count, storable(text)))
            self._count += 1
        return list(map(self._places.__getitem__, options))

    def save(self) -> None:
        self._store(self._fresh)
        self._fresh.clear()

    def _store(self, texts: Iterable[tuple[int, str]], *, is_question: bool = False) -> None:
        rows = ((self.pool.pk, is_question, place, text, False) for place, text in texts)
        copy_in(Phrase, "pool_id, is_question, place, text, is_hidden", rows)


def store_rounds(rounds: Iterable[tuple[int, int, list[int], int | None]]) -> None:
    """Each as its dialog, its number, its options' places, and which of those is true."""
    copy_in(Round, "dialog_id, number, options, truth", rounds)
