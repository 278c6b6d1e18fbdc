"""One conversation a line, in UTF-8."""

import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from crowdchat.corpus.formats import Shape, table
from crowdchat.corpus.formats.records import Record, to_record
from crowdchat.corpus.tables import read_json_lines

# Valid inside JSON strings, but many readers take them for the end of a line.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def write(records: Iterable[Mapping[str, Any]], file: IO[bytes], shape: Shape | None = None) -> None:
    for record in records:
        line = json.dumps(record, ensure_ascii=False, default=_timestamp)
        file.write(line.translate(_LINE_BREAKS).encode() + b"\n")


def _timestamp(moment: datetime) -> str:
    return moment.isoformat(timespec="microseconds")


def read(path: Path) -> Iterator[Record]:
    return (record_of(path, number, fields) for number, fields in read_json_lines(path))


def record_of(path: Path, number: int, fields: Mapping[str, Any]) -> Record:
    """One without `turns` is read as a table's row."""
    if any(key.strip().lower() == "turns" for key in fields):
        return to_record(path, number, fields)
    return table.record_of(path, table.COLUMNS.row_of(number, fields))
