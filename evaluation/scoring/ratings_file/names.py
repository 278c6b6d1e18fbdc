"""Taking a heading apart: `Answer.fluency_b` is the criterion fluency, at the screen position b."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from crowdchat.corpus.tables.headings import word_spans, words_of

FIRST_POSITIONS = {"0", "1", "a", "l", "x", "i", "left", "top", "upper", "first", "one"}
_POSITION = re.compile(
    r"\d{1,6}|[a-jlrxy]|ii|iii|iv|left|middle|right|top|bottom|upper|lower|"
    r"first|second|third|fourth|one|two|three|four"
)
_SEPARATORS = " _.-:/"

# These lists only decide between reading a file, and asking what its columns are.
RATING_WORDS = {"rating", "ratings", "rate", "score", "scores", "grade", "likert", "slider", "stars"}
SUMMARY_WORDS = {"mean", "average", "avg", "median", "total", "std", "sd", "stdev"}
_CRITERION = re.compile(
    r"(fluen|coheren|relevan|consisten|accura|adequa|grammar|grammatical|natural|informative|helpful|useful|"
    r"engag|interesting|specific|sensible|appropriate|correct|faithful|factual|complete|concise|verbos|"
    r"readab|clarity|creativ|divers|empath|humanlike|humanness|harmless|honest|toxic|plausib|similar|"
    r"fidelity|redundan|repetit|understandab|acceptab|polite|persuasive|realis|alignment|coverage|"
    r"truthful|hallucinat|simplicity|satisf|aesthetic|safety|quality|overall)[a-z]*"
)
# Of the rater, the clock or the form, and so neither a rating nor a system.
_INCIDENTAL = {
    *("age", "gender", "sex", "country", "native", "education", "birth", "year", "years", "zip", "email"),
    *("time", "timer", "timestamp", "date", "ms", "msec", "millis", "seconds", "secs", "sec", "minutes"),
    *(
        "duration",
        "elapsed",
        "rt",
        "start",
        "end",
        "clicks",
        "count",
        "browser",
        "ip",
        "latitude",
        "longitude",
    ),
    *("comment", "comments", "feedback", "note", "notes", "remark", "remarks", "reason", "explanation"),
    *("id", "code", "index", "idx", "order", "position", "trial", "session", "repeat", "batch"),
    *("attention", "check", "confidence", "consent", "submit", "status", "progress", "finished", "gold"),
    *("text", "conversation", "excluded", "surplus", "version"),
}


@dataclass(frozen=True)
class Name:
    text: str

    @classmethod
    def of(cls, heading: str) -> "Name":
        return cls(re.sub(r"^(answer|input)\.", "", heading, flags=re.IGNORECASE))

    @cached_property
    def words(self) -> list[str]:
        return [word.lstrip("0") or "0" if word.isdigit() else word for word in words_of(self.text)]

    @cached_property
    def position_places(self) -> list[int]:
        """Which of its words could be screen positions."""
        return [place for place, word in enumerate(self.words) if _POSITION.fullmatch(word)]

    @cached_property
    def criterion_places(self) -> list[int]:
        return [place for place, word in enumerate(self.words) if _CRITERION.fullmatch(word)]

    @property
    def positions(self) -> tuple[str, ...]:
        return self.at(self.position_places)

    @property
    def stem(self) -> str:
        """What `model_1` and `Model2` share."""
        return "".join(word for place, word in enumerate(self.words) if place not in self.position_places)

    @property
    def is_generic(self) -> bool:
        """Whether it says no more than "rating"."""
        return set(self.words) <= RATING_WORDS

    @property
    def is_criterion(self) -> bool:
        return self.without(self.criterion_places).is_generic

    @property
    def speaks_of_rating(self) -> bool:
        return bool(self.criterion_places) or not RATING_WORDS.isdisjoint(self.words)

    @property
    def is_incidental(self) -> bool:
        """Whether it holds no rating. `code_quality` does; `quality_time` and `mean_quality` do not."""
        words = self.without(self.position_places).words
        if not SUMMARY_WORDS.isdisjoint(words):
            return True
        return not self.text or not _INCIDENTAL.isdisjoint(words[-1:] if self.speaks_of_rating else words)

    def at(self, places: Sequence[int]) -> tuple[str, ...]:
        return tuple(self.words[place] for place in places)

    def without(self, places: Collection[int]) -> "Name":
        text = self.text
        for place, word in reversed(list(enumerate(word_spans(text)))):
            if place in places:
                before, after = text[: word.start()], text[word.end() :]
                text = before.rstrip(_SEPARATORS) + after if not after[:1].isalnum() else before + after
        return Name(text.strip(_SEPARATORS))

    def only(self, places: Collection[int]) -> "Name":
        return self.without([place for place in range(len(self.words)) if place not in places])


def split_in_two(names: Sequence[str]) -> list[tuple[str, str]] | None:
    """Cut every name in the way that leaves the fewest combinations, as `ours_x` into `ours` and `x`."""
    ways = []
    for pattern in (r"(.+)[ _.:/-]+(.+)", r"(.+?)[ _.:/-]+(.+)", r"(.+)[_.:/]+(.+)", r"(.+?)[_.:/]+(.+)"):
        found = [re.fullmatch(pattern, name) for name in names]
        ways.append([(each[1], each[2]) for each in found if each])
    for place in (-1, 1):
        cuts = [(name, spans[place].start()) for name in names if (spans := word_spans(name))[1:]]
        ways.append([(name[:cut].strip(_SEPARATORS), name[cut:]) for name, cut in cuts])
    return min((way for way in ways if len(way) == len(names)), key=combinations_in, default=None)


def combinations_in(pairs: Sequence[tuple[str, str]]) -> int:
    return len({first for first, _ in pairs}) * len({second for _, second in pairs})
