"""One conversation a line, in UTF-8."""

import json
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import IO, Any

# Valid inside JSON strings, but many readers take them for the end of a line.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def write(records: Iterable[Mapping[str, Any]], file: IO[bytes], longest: int) -> None:
    for record in records:
        line = json.dumps(record, ensure_ascii=False, default=_timestamp)
        file.write(line.translate(_LINE_BREAKS).encode() + b"\n")


def _timestamp(moment: datetime) -> str:
    return moment.isoformat(timespec="microseconds")
