"""One conversation a row, as CSV that Excel opens correctly."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import IO, Any

_PAPER_NAMES = ("context", "question", "response")
_FIRST = ("id", "image", "status", "reason")
_DETAILS = (
    *("image_source", "image_sha256", "image_tags", "image_caption", "image_licence", "image_credit"),
    *("dataset", "protocol", "origin", "study_version", "started_at", "ended_at", "format_version"),
)
_OF_SPEAKER = ("role", "bot", "rating", "comment", "report")
_OF_TURN = ("speaker", "sent_at", "elapsed_ms", "typing_ms", "keystrokes", "pastes", "pasted_characters")
# Leading apostrophes are matched too, so that taking one off always gives the text back.
_LOOKS_LIKE_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")


def write(records: Iterable[Mapping[str, Any]], file: IO[bytes], longest: int) -> None:
    numbers = range(1, max(longest, len(_PAPER_NAMES)) + 1)
    columns = [
        *_FIRST,
        *map(_text_column, numbers),
        *(
            f"speaker_{side}{suffix}"
            for side in (1, 2)
            for suffix in ("", *(f"_{key}" for key in _OF_SPEAKER))
        ),
        *_DETAILS,
        *(f"turn_{number}_{key}" for number in numbers for key in _OF_TURN),
    ]
    text = io.TextIOWrapper(file, encoding="utf-8-sig", newline="")  # the mark tells Excel it is UTF-8
    writer = csv.DictWriter(text, columns, quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    for record in records:
        writer.writerow({column: _cell(value) for column, value in _flatten(record).items()})
    text.detach()


def defuse(text: str) -> str:
    return f"'{text}" if _LOOKS_LIKE_FORMULA.match(text) else text


def _text_column(number: int) -> str:
    return _PAPER_NAMES[number - 1] if number <= len(_PAPER_NAMES) else f"turn_{number}"


def _flatten(record: Mapping[str, Any]) -> dict[str, Any]:
    row = {key: record[key] for key in (*_FIRST, *_DETAILS)}
    for side, speaker in enumerate(record["speakers"], 1):
        row[f"speaker_{side}"] = speaker["speaker"]
        row |= {f"speaker_{side}_{key}": speaker[key] for key in _OF_SPEAKER}
    for turn in record["turns"]:
        row[_text_column(turn["number"])] = turn["text"]
        row |= {f"turn_{turn['number']}_{key}": turn[key] for key in _OF_TURN}
    return row


def _cell(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat(timespec="microseconds")
    if isinstance(value, list):
        value = "; ".join(value)
    return defuse(value) if isinstance(value, str) else value
