"""The paper's filters for threads from social media."""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from unicodedata import normalize

from crowdchat.corpus.dates import read_dates
from crowdchat.corpus.formats.records import Record
from crowdchat.corpus.questions import is_statement
from crowdchat.corpus.text import one_line
from crowdchat.errors import InputError

# By name, why a thread fails it.
THREAD_FILTERS = {
    "question": "turn 2 is no question",
    "length": "a turn is too long",
    "hashtag": "a hashtag stands in mid-text",
    "url": "a link leads elsewhere than the image",
    "authors": "an author has too few exchanges",
}
ACTIVE_WITHIN = timedelta(days=92)  # three months

_LINK = re.compile(r"(?:https?://|\bwww\.|\b(?:pic\.twitter\.com|pic\.x\.com|t\.co|bit\.ly)/)\S+", re.I)
_PHOTO_LINK = re.compile(r"(?:https?://)?(?:pic\.(?:twitter|x)\.com/|pbs\.twimg\.com/|\S+/status/\d+/photo/)")
_SHORT_LINK_AT_END = re.compile(r"https?://t\.co/\S+$")  # how the photo itself is attached to a post
_LEADING_MENTIONS = re.compile(r"^(?:\.?@[\w.@]+[:,]?(?: |$))+")
_HASHTAG = re.compile(r"(?<!\w)[#＃]\d*[^\W\d]")  # "#1" is no hashtag
_ENTITY = re.compile(r"&#?\w+;")


@dataclass
class ThreadFilter:
    """`failed` counts a thread under every filter that it fails, and `dropped` counts it once."""

    names: Collection[str]
    max_characters: int
    min_exchanges: int
    active: Collection[str] = ()
    failed: Counter[str] = field(default_factory=Counter)
    dropped: int = 0

    def find_active_authors(self, path: Path, records: Iterable[Record]) -> bool:
        """Whether the file names authors at all. Without dates, the whole file is one period."""
        threads = [(_authors(record), record.posted or str(record.started_at or "")) for record in records]
        dates = read_dates(path, [written for _, written in threads if written])
        if dates and not all(written for authors, written in threads if authors):
            raise InputError(f"{path}: only some threads have a date; date them all, or remove the column.")
        times = defaultdict(list)
        for authors, written in threads:
            for author in authors:
                times[author].append(dates[written].timestamp() if dates else 0)
        self.active = {
            author
            for author, moments in times.items()
            for ordered in [sorted(moments)]
            if any(
                last - first <= ACTIVE_WITHIN.total_seconds()
                for first, last in zip(ordered, ordered[self.min_exchanges - 1 :], strict=False)
            )
        }
        return bool(times)

    def apply(self, records: Iterable[Record]) -> Iterator[Record]:
        if not self.names:
            yield from records
            return
        for record in records:
            for turn in record.turns:
                turn.text = _normalised(turn.text, record, is_first=turn.number == 1)
            failed = [
                name for name, passed in self._judge(record).items() if name in self.names and not passed
            ]
            self.failed.update(failed)
            if failed:
                self.dropped += 1
            else:
                record.turns = [turn for turn in record.turns if turn.text]
                yield record

    def _judge(self, record: Record) -> dict[str, bool]:
        texts = {turn.number: turn.text for turn in record.turns if turn.number in (1, 2, 3)}
        authors = _authors(record)
        return {
            "question": not is_statement(texts.get(2, ""), among=texts.values()),
            "length": all(len(text) <= self.max_characters for text in texts.values()),
            "hashtag": not any(map(_HASHTAG.search, texts.values())),
            "url": not any(map(_LINK.search, texts.values())),
            "authors": bool(authors) and all(author in self.active for author in authors),
        }


def _authors(record: Record) -> set[str]:
    named = record.authors or [turn.speaker for turn in record.turns if turn.speaker not in ("A", "B")]
    return {normalize("NFKC", author).casefold().removeprefix("@") for author in named}


def _normalised(text: str, record: Record, *, is_first: bool) -> str:
    """Without the photo's link, the names that a reply opens with, and the hashtags that close a post."""
    own = (record.image, record.url, record.image_source)
    text = one_line(_ENTITY.sub(lambda entity: html.unescape(entity[0]), text))
    bare = _LINK.sub(lambda link: "" if link[0] in own or _PHOTO_LINK.match(link[0]) else link[0], text)
    if is_first and bare == text:
        bare = _SHORT_LINK_AT_END.sub("", text)
    words = _LEADING_MENTIONS.sub("", one_line(bare)).split()
    while words and _HASHTAG.match(words[-1]) and words[-1][-1] not in ".?!":
        words.pop()
    return " ".join(words)
