"""A release's folder: its checksums, and reading its conversations back."""

import json
import re
from collections.abc import Iterator
from hashlib import file_digest
from pathlib import Path

from crowdchat.corpus.formats import parquet
from crowdchat.corpus.formats.records import Record
from crowdchat.corpus.images.sources import leaves_its_folder
from crowdchat.corpus.splits import SPLITS
from crowdchat.corpus.tables import read_bytes
from crowdchat.corpus.text import decode
from crowdchat.errors import InputError

RELEASE_FORMAT = 1
DATA, IMAGES, FACTS, CHECKSUMS = "data", "images", "release.json", "SHA256SUMS"


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def read_checksums(folder: Path) -> dict[str, str]:
    """By each file's path in the folder."""
    if not (folder / CHECKSUMS).is_file():
        raise InputError(
            f"{folder} has no {CHECKSUMS}, so it is no release; name the folder that holds data/, or a file."
        )
    found = re.findall(r"^([0-9a-f]{64}) [ *](.+?)\r?$", decode(read_bytes(folder / CHECKSUMS)), re.MULTILINE)
    return {name: digest for digest, name in found if not leaves_its_folder(name)}


def release_holding(path: Path) -> Path | None:
    """The release that `path` is, or is a split of."""
    folder = path if path.is_dir() else path.resolve().parent.parent
    return folder if (folder / CHECKSUMS).is_file() and (folder / FACTS).is_file() else None


def read(path: Path) -> Iterator[Record]:
    """The Parquet files are read, since git never changes their line ends."""
    checksums = read_checksums(path)
    try:
        is_newer = json.loads(read_bytes(path / FACTS))["format_version"] > RELEASE_FORMAT
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{path / FACTS} is damaged; fetch the release again.") from None
    if is_newer:
        raise InputError(f"{path} was written by a newer crowdchat; upgrade to read it.")
    for name in (name for split in SPLITS if (name := f"{DATA}/{split}.parquet") in checksums):
        yield from parquet.read(unchanged(path / name, checksums[name]))


def unchanged(file: Path, digest: str) -> Path:
    if not file.is_file() or checksum(file) != digest:
        raise InputError(
            f"{file} is missing, or is not the file that was released; fetch it again, "
            f"or import the files in {DATA}/ by their own names."
        )
    return file
