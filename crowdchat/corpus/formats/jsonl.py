"""One conversation a line, in UTF-8. An array of them is read too."""

import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from crowdchat.corpus.formats import Shape, table
from crowdchat.corpus.formats.records import Record, to_record
from crowdchat.corpus.tables.columns import ColumnMap, Columns
from crowdchat.corpus.tables.reading import read_json_lines

# Valid inside JSON strings, but many readers take them for the end of a line.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
_RECORD = Columns(
    {name: [name] for name in Record.model_fields}
    | {name: table.COLUMNS.headings[name] for name in ("id", "image", "url", "posted")},
    one_of=["turns"],
    without_header="",
    nested=list(Record.model_fields),
)


def write(records: Iterable[Mapping[str, Any]], file: IO[bytes], shape: Shape | None = None) -> None:
    for record in records:
        line = json.dumps(record, ensure_ascii=False, default=_timestamp)
        file.write(line.translate(_LINE_BREAKS).encode() + b"\n")


def _timestamp(moment: datetime) -> str:
    return moment.isoformat(timespec="microseconds")


def read(path: Path, mapping: ColumnMap | None = None) -> Iterator[Record]:
    mapping = mapping or ColumnMap()
    return records_of(path, read_json_lines(path, mapping.applied_to(table.COLUMNS)), mapping)


def records_of(
    path: Path, rows: Iterable[tuple[int, Mapping[str, Any]]], mapping: ColumnMap
) -> Iterator[Record]:
    """An object whose `turns` are laid out as an export's is read in full, and any other as a table's row."""
    of_table, of_record = mapping.applied_to(table.COLUMNS), mapping.applied_to(_RECORD)
    for number, fields in rows:
        line = number, tuple(fields), list(fields.values())
        turns = next((fields[key] for key in fields if key.strip().lower() == "turns"), None)
        if isinstance(turns, list) and all(map(_is_our_turn, turns)) and "turns" not in mapping.named:
            mapping.note_row(row := of_record.row_of(path, line))
            given = {column: row.values[at] for column, at in row.places.items()}
            yield to_record(path, number, given | {"image": table.image_of(path, row, mapping)})
        else:
            mapping.note_row(row := of_table.row_of(path, line))
            yield table.record_of(path, row, mapping)


def _is_our_turn(turn: Any) -> bool:
    if not isinstance(turn, dict):
        return isinstance(turn, str)
    keys = {key.strip().lower() for key in turn}
    return "text" in keys and keys.isdisjoint(("role", "from"))
