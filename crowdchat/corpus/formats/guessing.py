"""Telling a file's format when --format is left out."""

import re
from contextlib import suppress
from pathlib import Path

from crowdchat.corpus.formats import DENSE, RANKS
from crowdchat.corpus.formats.release import refuse_zip
from crowdchat.corpus.tables import Columns, read_table_file
from crowdchat.corpus.text import decode
from crowdchat.errors import InputError

_TELLTALES = Columns(
    {
        "igc": ["multiref questions", "multiref responses"],
        "vqg": ["questions"],
        "other": ["turns", "context", "question", "response"],
    },
    one_of=["igc", "vqg", "other"],
    without_header="",
)
# VisDial's files are one JSON value, with one of these keys near its start.
_KEYS = {
    "visdial": r'\{[^[]*("data"\s*:\s*\{\s*"(questions|answers)"|"dialogs")\s*:|\[\s*\{[^]]*"dialog"\s*:',
    DENSE: r'\[\s*\{[^]]*"(gt_)?relevance"\s*:',
    RANKS: r'\[\s*\{[^]]*"ranks"\s*:',
}
HEAD_BYTES = 4096


def guess_format(path: Path) -> str:
    """Read as a plain table, an IGC file would lose its references without a word."""
    if path.is_dir():
        return "release"
    refuse_zip(path)
    if path.suffix.lower() == ".parquet":
        return "parquet"
    if path.suffix.lower() == ".json" and path.is_file():
        with suppress(OSError), path.open("rb") as file:
            head = decode(file.read(HEAD_BYTES)).lstrip()
            for format in (name for name, key in _KEYS.items() if re.match(key, head, re.I | re.S)):
                return format
    with suppress(InputError):  # the format's own reader says what is wrong
        first = next(read_table_file(path, _TELLTALES), None)
        if first and "igc" in first.cells:
            return "igc"
        if first and list(first.cells) == ["vqg"]:
            return "vqg"
    return "jsonl" if path.suffix.lower() in (".jsonl", ".ndjson", ".json") else "table"
