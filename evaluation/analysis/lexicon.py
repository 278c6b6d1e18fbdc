"""A concreteness lexicon that the researcher supplies: words with a rating, or with a class."""

import math
import re
from pathlib import Path
from typing import TypedDict

from crowdchat.corpus.tables.columns import Columns, Row
from crowdchat.corpus.tables.reading import read_table_file
from crowdchat.corpus.text import one_line
from crowdchat.errors import InputError

_COLUMNS = Columns(
    {
        "word": ["word", "words", "term", "lemma", "token"],
        "rating": [
            "conc.m",
            "concreteness",
            "conc",
            "cnc",
            "cnc_m",
            "rating",
            "score",
            "mean",
            "class",
            "type",
            "label",
        ],
    },
    one_of=["word"],
    without_header='add one, with the columns "word" and "concreteness"',
)
_SCALES = ((0, 1), (1, 5), (1, 7), (100, 700))  # those of the published norms
_CLASSES = {"abstract": 0.0, "concrete": 1.0}
_UNRATED = ("", "na", "n/a", "nan", "null", "-")


class Lexicon(TypedDict):
    name: str
    abstract_below: float | None  # none where the file gives classes
    abstract: list[str]
    concrete: list[str]


def read_lexicon(path: Path, abstract_below: float | None = None) -> Lexicon:
    """Without `abstract_below`, a word is abstract below the middle of the file's scale."""
    ratings: dict[str, list[float]] = {}
    has_classes = set()
    for row in read_table_file(path, _COLUMNS):
        if "rating" not in row.cells:
            raise InputError(
                f'{path}: it has no column "concreteness"; add one, with a rating or abstract/concrete.'
            )
        if row["word"] and row["rating"].lower() not in _UNRATED:
            has_classes.add(row["rating"].lower() in _CLASSES)
            if len(has_classes) > 1:
                raise InputError(f"{path}, row {row.number}: it mixes numbers with classes; keep to one.")
            ratings.setdefault(one_line(row["word"]).lower().replace("’", "'"), []).append(_rating(path, row))
    if not ratings:
        raise InputError(f"{path}: it rates no word; add some.")
    means = {word: sum(given) / len(given) for word, given in sorted(ratings.items())}
    cut = (
        _middle(path, list(means.values()))
        if abstract_below is None or True in has_classes
        else abstract_below
    )
    return {
        "name": path.name,
        "abstract_below": None if True in has_classes else cut,
        "abstract": [word for word, mean in means.items() if mean < cut],
        "concrete": [word for word, mean in means.items() if mean >= cut],
    }


def _rating(path: Path, row: Row) -> float:
    written = row["rating"].lower()
    if written in _CLASSES:
        return _CLASSES[written]
    if re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d\d?)?", written) and math.isfinite(
        rating := float(written.replace(",", "."))
    ):
        return rating
    raise InputError(
        f'{path}, row {row.number}: "{written[:40]}" is no rating; write a number, abstract or concrete.'
    )


def _middle(path: Path, ratings: list[float]) -> float:
    least, most = min(ratings), max(ratings)
    for low, high in _SCALES:
        if low <= least and most <= high:
            return (low + high) / 2
    raise InputError(
        f"{path}: its ratings run from {least:g} to {most:g}, which is no scale that crowdchat knows; "
        "give the dividing rating as --abstract-below, or as report.abstract_below."
    )
