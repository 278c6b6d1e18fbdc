"""The names and paths by which files and tables refer to images."""

import re
import unicodedata
from pathlib import PurePosixPath
from urllib.parse import unquote

from crowdchat.corpus.text import storable

IMAGE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".heic", ".heif", ".hif"),
    *(".avif", ".gif", ".bmp", ".tif", ".tiff"),
}
MAX_TAG_CHARACTERS = 100
URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)


def name_of(source: str) -> str:
    """The file's own name, from its path or URL."""
    path = unquote(re.split("[?#]", source)[0]) if URL.match(source) else source.replace("\\", "/")
    return storable(PurePosixPath(path).name)


def short_names(name: str) -> set[str]:
    """How else tables name a file: without its ending, or by the number in COCO_val2014_000000000042."""
    stem = PurePosixPath(name).stem
    return {name, stem, *re.findall(r"(?<!\d)(?=\d{12}$)0*(\d+)$", stem)}


def leaves_its_folder(path: str) -> bool:
    return bool(re.match(r"[/\\~]|[A-Za-z]:", path)) or ".." in re.split(r"[/\\]", path)


def split_tags(text: str) -> list[str]:
    tags = (" ".join(tag.split()).lower()[:MAX_TAG_CHARACTERS] for tag in re.split(r"[;,|\n]", text))
    return list(dict.fromkeys(filter(None, tags)))


def comparable(path: PurePosixPath | str) -> str:
    return unicodedata.normalize("NFC", str(path)).casefold()
