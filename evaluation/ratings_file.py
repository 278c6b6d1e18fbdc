"""Reading ratings that were gathered elsewhere."""

import math
import re
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from annotation.ratings import Labels, Ratings, combine, group_total
from crowdchat.corpus.tables import Columns, Row, listed, read_table_file
from crowdchat.corpus.text import one_line
from crowdchat.errors import InputError

HEADINGS = {
    "rater": [
        "rater",
        "rater id",
        "worker",
        "worker id",
        "annotator",
        "annotator id",
        "judge",
        "participant id",
    ],
    "item": ["item", "item id", "Input.item", "Input.item id", "Input.id", "HITId"],
    "system": ["system", "model", "Input.system", "Input.model"],
    "rating": ["rating", "score", "Answer.rating", "Answer.score"],
    "criterion": ["criterion", "Input.criterion"],
    "task": ["task", "Input.task"],
    "split": ["split", "Input.split"],
    "seconds": ["seconds", "WorkTimeInSeconds"],
    "gold": [],  # only when named, since a column called gold often holds something else
}
ONLY_SYSTEM = "all"
LARGEST_RATING = 1e12
_NAMES = ("rater", "item", "system", "criterion", "task", "split")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class RatingsFile:
    ratings: Ratings
    missing: int  # empty ratings
    rejected: int  # rows of rejected MTurk assignments
    repeated: int  # further ratings of one thing by one rater, averaged with the first


def read_ratings(
    path: Path, renamed: Mapping[str, str], missing_marks: Collection[str] = (), answers: Collection[str] = ()
) -> RatingsFile:
    """`renamed` gives the file's own heading for a column, or "" to ignore that column."""
    taken = {heading.casefold() for heading in renamed.values()}
    headings = {column: [h for h in usual if h.casefold() not in taken] for column, usual in HEADINGS.items()}
    headings |= {column: [heading] if heading else [] for column, heading in renamed.items()}
    columns = Columns(
        headings | {"status": ["AssignmentStatus"]},
        one_of=list(HEADINGS),
        without_header="name its columns with --rater, --item, --system and --rating",
        also=r"(Answer|Input)\.",
    )
    reader = _Reader(path, {"", *(mark.casefold() for mark in missing_marks)})
    rows = read_table_file(path, columns)
    if (first := next(rows, None)) is None:
        raise InputError(f"{path} holds no ratings; add a row for each, below the header.")
    is_long = not answers and ("rating" in first.cells or "rating" in renamed)
    answers = [] if is_long else _answer_columns(path, first, answers)
    for column in ["rater", "item", *filter(renamed.get, renamed), *([] if answers else ["rating"])]:
        if column not in first.cells:
            wanted = renamed.get(column) or column
            raise InputError(
                f'{path} has no column "{wanted}" among {listed(first.headings)}; name one with --{column}.'
            )
    reader.needed = {"rater", "item", *({"system"} & set(first.cells))}
    every = chain([first], rows)
    reader.read(_one_row_an_answer(list(every), answers, reader) if answers else every)
    return reader.result()


class _Reader:
    def __init__(self, path: Path, missing_marks: Collection[str]) -> None:
        self.path, self.missing_marks = path, missing_marks
        self.places: dict[str, dict[str, int]] = {column: {} for column in _NAMES}
        self.codes = {column: array("q") for column in _NAMES}
        self.numbers = {column: array("d") for column in ("rating", "seconds", "gold")}
        self.known_numbers: dict[str, float] = {}
        self.needed: Collection[str] = ()
        self.missing = self.rejected = 0

    def read(self, rows: Iterable[Row]) -> None:
        for row in rows:
            cells = row.cells
            if cells.get("status", "").casefold() == "rejected":
                self.rejected += 1
            elif math.isnan(self.number(row, "rating")):
                self.missing += 1
            else:
                for column, places in self.places.items():
                    name = cells.get(column, "")
                    if not name and (column in self.needed or (column == "system" and column in cells)):
                        raise InputError(f"{self.path}, row {row.number}: the {column} is empty; fill it in.")
                    self.codes[column].append(places.setdefault(name, len(places)))
                for column, numbers in self.numbers.items():
                    numbers.append(self.number(row, column))

    def number(self, row: Row, column: str) -> float:
        """NaN for a missing one."""
        text = row.cells.get(column, "")
        if text not in self.known_numbers:
            self.known_numbers[text] = self._parse(text, f"{self.path}, row {row.number}: the {column}")
        return self.known_numbers[text]

    def _parse(self, text: str, place: str) -> float:
        if text.casefold() in self.missing_marks:
            return math.nan
        plain = text.replace("\u2212", "-")
        if _COULD_BE_THOUSANDS.fullmatch(plain):
            raise InputError(f'{place} "{text}" could be a decimal or thousands; write it without a comma.')
        if not _NUMBER.fullmatch(plain) or abs(number := float(plain.replace(",", "."))) > LARGEST_RATING:
            shown = text[:40]
            raise InputError(f'{place} "{shown}" is not a number; correct it, or pass --missing "{shown}".')
        return number

    def result(self) -> RatingsFile:
        if not self.numbers["rating"]:
            raise InputError(f"{self.path} holds no ratings: every one is empty or rejected; check --rating.")
        labels = {
            column: Labels(np.array(self.codes[column]), list(self.places[column])) for column in _NAMES
        }
        # An item's id may well depend on its letter case; a name does not.
        labels |= {column: _ignoring_case(labels[column]) for column in _NAMES if column != "item"}
        labels["system"] = replace(
            labels["system"], names=[name or ONLY_SYSTEM for name in labels["system"].names]
        )
        value, seconds, gold = map(np.array, self.numbers.values())
        ratings = Ratings(**labels, value=value, seconds=seconds, gold=gold)
        same = combine(ratings.rater.codes, ratings.unit)
        averaged = replace(ratings, value=group_total(same, value) / group_total(same))
        once = averaged[np.sort(np.unique(same, return_index=True)[1])]
        return RatingsFile(once, self.missing, self.rejected, len(ratings) - len(once))


def _ignoring_case(labels: Labels) -> Labels:
    """Spellings that differ only in case or spacing are one name, written the commonest way."""
    spellings: dict[str, Counter[str]] = {}
    keys = [one_line(name).casefold() for name in labels.names]
    for key, name, count in zip(keys, labels.names, labels.total(), strict=True):
        spellings.setdefault(key, Counter())[name] = int(count)
    return Labels(
        Labels.of(keys).codes[labels.codes], [each.most_common(1)[0][0] for each in spellings.values()]
    )


def _answer_columns(path: Path, row: Row, wanted: Collection[str]) -> list[str]:
    """Those wanted, with or without "Answer." in front; or all."""
    found = {
        column.casefold()[len("answer.") :]: column
        for column in row.cells
        if column.casefold().startswith("answer.")
    }
    names = [name.casefold().removeprefix("answer.") for name in wanted]
    if unknown := [name for name in names if name not in found]:
        raise InputError(
            f'{path} has no column "Answer.{unknown[0]}"; give --answer one of {listed([*found.values()])}.'
        )
    return [found[name] for name in dict.fromkeys(names) or found]


def _one_row_an_answer(rows: list[Row], answers: Collection[str], reader: _Reader) -> Iterator[Row]:
    """An MTurk batch file has a row for each assignment, and a column for each answer.

    Answer.rating_2 goes with Input.system_2 and Input.item_2 where those exist. Otherwise the answer's own
    name is the system's, or the criterion's if the row names a system. Columns without numbers are comments.
    """
    for answer in answers:
        filled = [row[answer] for row in rows if row[answer].casefold() not in reader.missing_marks]
        if 2 * sum(bool(_NUMBER.fullmatch(text)) for text in filled) <= len(filled):
            continue
        name = answer.split(".", 1)[1]
        stem, suffix = re.fullmatch(r"(.*?)[_.-]?(\d*)", name).groups()  # type: ignore[union-attr]
        partners = {
            {"model": "system", "id": "item"}.get(found[1], found[1]): column
            for column in rows[0].cells
            if suffix
            and (found := re.fullmatch(rf"input\.(system|model|item|id)[_.-]?{suffix}", column.casefold()))
        }
        names_system = "system" in partners or "system" in rows[0].cells
        own = {"criterion" if names_system else "system": stem if partners else name}
        for row in rows:
            linked = {meaning: row[column] for meaning, column in partners.items()}
            yield Row(row.number, {**row.cells, **own, **linked, "rating": row[answer]})
