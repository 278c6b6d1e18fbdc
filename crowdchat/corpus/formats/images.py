"""Images without any text: a folder, a table of them, or a list of their names."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from crowdchat.corpus.dialogs.files import load_json
from crowdchat.corpus.formats.published import split_in_name
from crowdchat.corpus.formats.records import IMAGE_DETAILS, Record, to_record
from crowdchat.corpus.formats.release import refuse_zip
from crowdchat.corpus.forms import PAIR
from crowdchat.corpus.images.sources import list_images
from crowdchat.corpus.tables import read_bytes
from crowdchat.corpus.text import decode
from crowdchat.errors import InputError


def read(path: Path) -> Iterator[Record]:
    split = split_in_name(path) or "test" * path.stem.lower().startswith("eval_")  # as Shoes calls it
    for number, fields in _rows(path):
        record = to_record(path, number, fields | {"protocol": PAIR, "split": split})
        record._is_only_image = True
        yield record


def _rows(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    refuse_zip(path)
    if path.is_dir() or path.suffix.lower() not in (".txt", ".json"):
        with list_images(path) as listed:
            for number, each in enumerate(listed, 1):
                details = {f"image_{key}": getattr(each, key) for key in IMAGE_DETAILS}
                yield each.row or number, {"image": each.source, **details}
        return
    is_json = path.suffix.lower() == ".json"
    names = load_json(path) if is_json else decode(read_bytes(path)).splitlines()
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise InputError(f"{path} is no list of image names; give one, a folder, or a table of images.")
    yield from ((number, {"image": name}) for number, name in enumerate(names, 1) if name.strip())
