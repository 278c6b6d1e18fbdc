"""Telling whether two files are the same kind of output, by their format and the names of their fields."""

import codecs
import csv
import json
import re
import zipfile
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

HEAD_BYTES = 8 * 1024 * 1024
SHARED_FIELDS = 0.7  # of all the fields of either file, since options and releases add a few
_PROSE = (".md", ".tex", ".html", ".svg", ".toml")
_UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


@dataclass(frozen=True)
class FileKind:
    format: str
    fields: tuple[str, ...] = ()
    is_cut_short: bool = False  # too long to read, so only its first field is known

    def is_like(self, new: "FileKind") -> bool:
        if self == EMPTY:
            return True
        if new == EMPTY:  # as an export can be, once its last chat is withdrawn
            return "format_version" in self.fields
        if self.format != new.format:
            return False
        if self.is_cut_short or new.is_cut_short:
            return self.fields[:1] == new.fields[:1]
        ours, theirs = (set(map(_plain, each.fields)) for each in (new, self))
        return len(ours & theirs) >= SHARED_FIELDS * len(ours | theirs)

    def columns_beyond(self, known: Collection[str]) -> list[str]:
        plain = {"", *map(_plain, known)}
        return [name for name in self.fields if _plain(name) not in plain] if self.format == "table" else []


EMPTY = FileKind("empty")


def _plain(field: str) -> str:
    return re.sub(r"\d+", "", field).strip().casefold()


def kind_of(path: Path, suffix: str) -> FileKind | None:
    """None for a file without fields, such as prose or a figure."""
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if head.strip() in (b"", b"[]"):
        return EMPTY
    if suffix.lower() not in _PROSE:
        with suppress(ValueError, TypeError, RecursionError, csv.Error, zipfile.BadZipFile):
            return _read_kind(path, head)
    return None


def _read_kind(path: Path, head: bytes) -> FileKind | None:
    if head.startswith(b"PK\3\4"):
        with zipfile.ZipFile(path) as archive:
            return FileKind("zip", tuple(name for name in archive.namelist() if "/" not in name) or ("",))
    if head.startswith(b"PAR1"):
        from pyarrow.parquet import read_schema  # noqa: PLC0415

        return FileKind("parquet", tuple(read_schema(path).names))
    if head[4:9] == b"\0\0\0\0{":
        header = json.loads(head[8 : 8 + int.from_bytes(head[:8], "little")])
        return FileKind("safetensors", tuple(header.get("__metadata__") or [""]))
    text = head.decode("utf-16" if head.startswith(_UTF_16) else "utf-8-sig", errors="replace").lstrip()
    if "\0" in text or text.startswith(("%PDF", "\ufffd")):
        return None
    if found := re.match(r'(\[\s*)?(?=\{\s*"(.*?)")', text):
        format = "json list" if found[1] else "json"
        with suppress(ValueError):
            return FileKind(format, tuple(json.JSONDecoder().raw_decode(text, found.end())[0]))
        return FileKind(format, (found[2],), is_cut_short=True)
    header = re.split(r"[\r\n]", text, maxsplit=1)[0]
    return FileKind("table", tuple(next(csv.reader([header], delimiter=max(",;\t", key=header.count)))))
