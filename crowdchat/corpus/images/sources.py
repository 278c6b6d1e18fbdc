"""Listing the images of a folder, a zip or a table, before any is read."""

import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import takewhile
from pathlib import Path, PurePosixPath

from crowdchat.corpus.images.decode import UnusableImage
from crowdchat.corpus.images.download import MAX_IMAGE_BYTES, TOO_LARGE, download, open_client
from crowdchat.corpus.images.names import (
    IMAGE_SUFFIXES,
    URL,
    comparable,
    leaves_its_folder,
    name_of,
    split_tags,
)
from crowdchat.corpus.tables.columns import ColumnMap, Columns, Row
from crowdchat.corpus.tables.reading import TABLE_SUFFIXES, read_table, read_table_file
from crowdchat.corpus.tables.sheets import NoHeader
from crowdchat.corpus.text import storable
from crowdchat.errors import InputError

RAW_SUFFIXES = {".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2"}
MAX_IMAGES = 1_000_000
_LOCATIONS = ("image", "path", "file", "url")  # a table may have several; the first that works is used
IMAGE_COLUMNS = Columns(
    {
        "image": ["image", "photo", "images"],
        "path": ["path", "image path", "file path"],
        "file": ["file", "filename", "image file"],
        "url": ["url", "image url", "photo url", "link"],
        "tags": ["tags", "tag", "keywords", "event", "event term", "category"],
        "caption": ["caption", "description", "alt", "alt text", "text"],
        "licence": ["licence", "license"],
        "credit": ["credit", "credits", "attribution", "author", "photographer"],
    },
    one_of=_LOCATIONS,
    without_header='add one, with a column named "image" or "url"',
    lists=["tags", "caption", "credit"],
)

Reader = Callable[[], bytes]
Listing = Callable[[Path], dict[str, list[str]]]


@dataclass(frozen=True)
class ListedImage:
    source: str
    read: Reader
    tags: list[str] = field(default_factory=list)
    caption: str = ""
    licence: str = ""
    credit: str = ""
    row: int | None = None
    stored_as: str = ""  # for a released image, the hash of the pixels that it was made from

    @property
    def is_url(self) -> bool:
        return bool(URL.match(self.source))

    @property
    def name(self) -> str:
        return name_of(self.source)

    @property
    def place(self) -> str:
        return self.source if self.row is None else f"row {self.row} {self.source}".strip()


@contextmanager
def list_images(
    source: Path,
    *,
    allow_private_urls: bool = False,
    is_upload: bool = False,
    mapping: ColumnMap | None = None,
) -> Iterator[list[ListedImage]]:
    """The images can be read for as long as the context lasts."""
    suffix = source.suffix.lower()
    if not source.exists():
        raise InputError(f"{source} does not exist; name a folder, a zip or a table of images.")
    if source.is_dir():
        yield _checked(source, _from_files(source, folder_files(source), mapping))
    elif suffix == ".zip":
        try:
            archive = zipfile.ZipFile(source)
        except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError) as error:
            raise InputError(f"{source} is not a readable zip ({error}); make it again.") from error
        with archive:
            members = {
                member.filename.replace("\\", "/"): partial(_read_member, archive, member)
                for member in archive.infolist()
            }
            yield _checked(source, _from_files(source, members, mapping))
    elif suffix in TABLE_SUFFIXES:
        with open_client(allow_private=allow_private_urls) as client:
            rows, listing = list(read_table_file(source, IMAGE_COLUMNS, mapping)), cache(list_folder)
            for row in rows if is_upload else ():
                if any(leaves_its_folder(each) for each in _locations(row) if not URL.match(each)):
                    raise InputError(
                        f"{source}, row {row.number}: it names a file outside this study; upload it, "
                        "or give a URL."
                    )
            yield _checked(
                source, [_from_row(row, source.parent, partial(download, client), listing) for row in rows]
            )
    else:
        raise InputError(
            f"{source} is not a folder, a zip or a table (.csv, .tsv, .xlsx, .json, .jsonl) of images."
        )


def _checked(source: Path, images: list[ListedImage]) -> list[ListedImage]:
    if not images:
        raise InputError(f"{source} holds no images; add JPEG, PNG, WebP or HEIC files.")
    if len(images) > MAX_IMAGES:
        raise InputError(f"{source} holds more than {MAX_IMAGES:,} images; split it between studies.")
    return images


def folder_files(folder: Path) -> dict[str, Reader]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be read ({error.strerror}); check its permissions.")

    files: dict[str, Reader] = {}
    visited = {folder.resolve()}
    for parent, subfolders, names in os.walk(folder, onerror=refuse, followlinks=True):
        # Linked folders are followed, but a loop of links is not.
        subfolders[:] = [
            name
            for name in subfolders
            if not name.startswith(".") and Path(parent, name).resolve() not in visited
        ]
        visited.update(Path(parent, name).resolve() for name in subfolders)
        for name in names:
            path = Path(parent, name)
            files[storable(path.relative_to(folder).as_posix())] = partial(read_file, path)
    return files


def is_table_of_details(path: PurePosixPath) -> bool:
    """images.csv, or metadata.csv as in a Hugging Face image folder, in any format of table."""
    suffixes = TABLE_SUFFIXES - {".txt"} | {".parquet"}
    return path.stem.lower() in ("images", "metadata") and path.suffix.lower() in suffixes


def visible_files(files: Mapping[str, Reader]) -> dict[PurePosixPath, Reader]:
    return {
        PurePosixPath(name): read
        for name, read in sorted(files.items())
        if not re.search(r"(^|/)(\.[^./]|__MACOSX/)", name) and not name.endswith("/")
    }


def _from_files(source: Path, files: Mapping[str, Reader], mapping: ColumnMap | None) -> list[ListedImage]:
    """Subfolders become tags, and a table of details adds to the files that it names."""
    visible = visible_files(files)
    photos = [path for path in visible if path.suffix.lower() in IMAGE_SUFFIXES | RAW_SUFFIXES]
    details: dict[str, tuple[PurePosixPath, Row]] = {}
    for path in filter(is_table_of_details, visible):
        try:
            rows = list(read_table(str(source / path), visible[path](), IMAGE_COLUMNS, mapping))
        except UnusableImage as error:
            raise InputError(f"{source / path}: {error}; replace it.") from error
        except NoHeader:
            if path.stem.lower() == "images":
                raise
            continue  # other programs write a metadata.csv too
        named = ((path.parent / name, row) for row in rows for name in _locations(row)[:1])
        details |= {comparable(file): (file, row) for file, row in named}

    levels = zip(*{path.parent.parts for path in photos}, strict=False)
    # Folders that all the photos share tell nothing apart.
    shared_depth = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    images = []
    for path in photos:
        read = _RAW if path.suffix.lower() in RAW_SUFFIXES else visible[path]
        _, row = details.pop(comparable(path), (path, Row(0, {})))
        tags = split_tags(";".join([row["tags"], *path.parent.parts[shared_depth:]]))
        images.append(ListedImage(str(path), read, tags, row["caption"], row["licence"], row["credit"]))
    if images:
        images += [ListedImage(str(file), _ABSENT, row=row.number) for file, row in details.values()]
    return images


def _locations(row: Row) -> list[str]:
    return [row[column].replace("\\", "/") for column in _LOCATIONS if row[column]]


def _from_row(row: Row, folder: Path, fetch: Callable[[str], bytes], listing: Listing) -> ListedImage:
    locations = _locations(row)
    source = locations[0] if locations else ""
    read: Reader = partial(read_file, folder / source) if source else _UNNAMED
    for location in locations:
        if URL.match(location):
            read = partial(fetch, location)
            break
        if path := find_file(folder, location, listing):
            source, read = str(PurePosixPath(location).parent / path.name), partial(read_file, path)
            break
    return ListedImage(
        source, read, split_tags(row["tags"]), row["caption"], row["licence"], row["credit"], row.number
    )


def find_file(folder: Path, written: str, listing: Listing) -> Path | None:
    """A table made on Windows or a Mac may spell a path in another letter case."""
    for part in Path(os.path.expanduser(written)).parts:  # noqa: PTH111 (keeps an unknown ~name)
        alike = listing(folder).get(comparable(part), [])
        folder /= alike[0] if len(alike) == 1 else part
    return folder if os.path.exists(folder) else None  # noqa: PTH110 (never raises)


def list_folder(folder: Path) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    with suppress(OSError):
        for path in folder.iterdir():
            names.setdefault(comparable(path.name), []).append(path.name)
    return names


def read_file(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise UnusableImage("there is no such file")
        if path.stat().st_size > MAX_IMAGE_BYTES:
            raise UnusableImage(TOO_LARGE)
        return path.read_bytes()
    except OSError as error:
        raise UnusableImage(f"it cannot be read: {error.strerror}") from error


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """Members are read into memory, never to disk, so a path like ../x cannot escape."""
    if member.file_size > MAX_IMAGE_BYTES:
        raise UnusableImage(TOO_LARGE)
    if member.flag_bits & 1:
        raise UnusableImage("it is protected by a password; unpack the zip first")
    try:
        with archive.open(member) as file:
            return file.read(member.file_size)
    except (zipfile.BadZipFile, zlib.error, NotImplementedError, EOFError, OSError) as error:
        raise UnusableImage(f"it cannot be unpacked: {error}") from error


def unreadable(reason: str) -> bytes:
    """Stand in for the reader of an image that cannot be had."""
    raise UnusableImage(reason)


_RAW = partial(unreadable, "it is a camera's raw file; export it as JPEG")
_ABSENT = partial(unreadable, "the table of details names it, but there is no such file")
_UNNAMED = partial(unreadable, "it names no file or URL")
