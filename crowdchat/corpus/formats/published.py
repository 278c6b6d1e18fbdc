"""What published layouts share: plain CSV or a JSON list, several texts a cell, and a file a split."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO, Any

from crowdchat.corpus.formats.table import write_csv
from crowdchat.corpus.tables.columns import cell_text, list_in, whole_id
from crowdchat.corpus.tables.sheets import undo_defusing
from crowdchat.errors import InputError

_WORD_JOINER = "\u2060"  # invisible; keeps a text's own *** or --- from being read as the separator
_SPLIT_IN_NAME = re.compile(r"(?<![a-z])(train(?:ing)?|val(?:id(?:ation)?)?|dev|test)(?![a-z])")


def join_texts(texts: Iterable[str], separator: str) -> str:
    mark = separator[0]
    guarded = (re.sub(f"[{mark}]{{3,}}", lambda run: _WORD_JOINER.join(run[0]), text) for text in texts)
    cell = separator.join(" " * text.startswith(mark) + text + " " * text.endswith(mark) for text in guarded)
    # A separator at the end shows that a lone text's bars or line breaks are its own.
    is_ambiguous = separator not in cell and _split_otherwise(cell) != [cell]
    return f"{cell} {separator}" if is_ambiguous else cell


def split_texts(place: str, cell: Any, separator: str) -> list[str]:
    """The texts of a JSON list, or of a cell. Copies of the published files join them in other ways too."""
    texts, mark = cell, separator[0]
    if isinstance(cell, str):
        cell = undo_defusing(cell)
        texts = cell.split(separator) if separator in cell else _split_otherwise(cell)
    if not isinstance(texts, list) or any(isinstance(text, list | dict) for text in texts):
        raise InputError(f"{place}: its references are not a list of texts; correct it.")
    texts = (re.sub(f"(?<=[{mark}]){_WORD_JOINER}(?=[{mark}])", "", cell_text(text)) for text in texts)
    return list(filter(None, map(str.strip, texts)))


def _split_otherwise(cell: str) -> list[Any]:
    if (texts := list_in(cell)) is not None:
        return texts
    if "|" in cell:
        return re.split(r"\|+", cell)
    # These also occur within one text, so they part texts only where several end as questions.
    for pattern in (r"\*{3}|-{3}", r"[\r\n\t]+", ";", r"(?<=[?？])\s*[,/]"):
        texts = re.split(pattern, cell)
        if sum(text.rstrip().endswith(("?", "？")) for text in texts) > 1:
            return texts
    return [cell]


def read_id(cell: str) -> str:
    return whole_id(undo_defusing(cell))


def split_in_name(path: Path) -> str:
    """As in coco_train_all.csv or IGC_crowd_val.csv."""
    found = _SPLIT_IN_NAME.findall(path.stem.lower())
    return found[0] if len(found) == 1 else ""


def write_json_list(file: IO[bytes], entries: Iterable[object]) -> int:
    """An entry a line, and one at a time. Returns how many."""
    count = 0
    file.write(b"[")
    for count, entry in enumerate(entries, 1):
        file.write((b",\n" if count > 1 else b"\n") + json.dumps(entry).encode())
    file.write(b"\n]\n")
    return count


def write_rows(file: IO[bytes], header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Write as many columns as the header has. Readers of these layouts would misread a byte-order mark."""
    write_csv(file, header, (row[: len(header)] for row in rows), bom=False)
