"""Telling a file's format when --format is left out."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from crowdchat.corpus.formats import DENSE, RANKS
from crowdchat.corpus.formats.release import CHECKSUMS, FACTS, refuse_zip
from crowdchat.corpus.images.sources import IMAGE_SUFFIXES, folder_files
from crowdchat.corpus.tables import TABLE_SUFFIXES, Columns, read_table_file
from crowdchat.corpus.text import decode
from crowdchat.errors import InputError

_TELLTALES = Columns(
    {
        "igc": ["multiref questions", "multiref responses"],
        "vqg": ["questions"],
        "relative": ["relative caption", "reference image name", "target"],
        "other": ["turns", "context", "question", "response"],
    },
    one_of=["igc", "vqg", "relative", "other"],
    without_header="",
)
# These files are one JSON value, with one of these keys near its start.
_KEYS = {
    "visdial": r'\{[^[]*("data"\s*:\s*\{\s*"(questions|answers)"|"dialogs")\s*:|\[\s*\{[^]]*"dialog"\s*:',
    DENSE: r'\[\s*\{[^]]*"(gt_)?relevance"\s*:',
    RANKS: r'\[\s*\{[^]]*"ranks"\s*:',
    "relative": r'(\[\s*\{.*"(candidate|target|image_?name)|\{.*"(licenses|annotations|file_name))"\s*:',
    "images": r'\[\s*["\]]',
}
HEAD_BYTES = 4096


def guess_format(path: Path) -> str:
    """Read as a plain table, an IGC file would lose its references without a word."""
    if path.is_dir():
        is_release = any((path / name).exists() for name in (CHECKSUMS, FACTS))
        return "images" if not is_release and _are_images(folder_files(path), any) else "release"
    refuse_zip(path)
    if path.suffix.lower() == ".parquet":
        return "parquet"
    if path.suffix.lower() not in TABLE_SUFFIXES and path.is_file():
        with suppress(OSError), path.open("rb") as file:
            head = decode(file.read(HEAD_BYTES)).lstrip()
            for format in (name for name, key in _KEYS.items() if re.match(key, head, re.I | re.S)):
                return format
    if path.suffix.lower() == ".txt" and path.is_file():
        with suppress(OSError), path.open("rb") as file:
            names = decode(file.read(HEAD_BYTES)).split("\n")
            names = [name.strip() for name in names[:-1] or names if name.strip()]
            if names and _are_images(names, all):
                return "images"
    with suppress(InputError):  # the format's own reader says what is wrong
        first = next(read_table_file(path, _TELLTALES), None)
        if first and "igc" in first.cells:
            return "igc"
        if first and list(first.cells) in (["vqg"], ["relative"]):
            return next(iter(first.cells))
    return "jsonl" if path.suffix.lower() in (".jsonl", ".ndjson", ".json") else "table"


def _are_images(names: Iterable[str], how_many: Callable[[Iterable[bool]], bool]) -> bool:
    return how_many(Path(name).suffix.lower() in IMAGE_SUFFIXES for name in names)
