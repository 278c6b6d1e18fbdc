"""Bringing listed images into a dataset. Each is committed alone, so an import can resume."""

import hashlib
from collections import deque
from collections.abc import Callable, Container, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from threading import Semaphore

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from crowdchat.corpus.images.decode import DecodedImage, UnusableImage, decode_image, is_as_stored
from crowdchat.corpus.images.sources import ListedImage
from crowdchat.corpus.models import Dataset, Image, Picture
from crowdchat.corpus.results import ImageProblem

THREADS = 8  # mostly waiting for downloads
_decoding = Semaphore(2)  # a large photo takes hundreds of megabytes while it is decoded

Fetched = tuple[str, DecodedImage | None]  # a fingerprint, and the pixels unless it is known


@dataclass
class ImportReport:
    images: list[Image] = field(default_factory=list)  # every usable one, new or not
    added: int = 0
    duplicates: list[dict[str, str]] = field(default_factory=list)
    problems: list[dict[str, str]] = field(default_factory=list)


def import_images(
    dataset: Dataset,
    listed: Sequence[ListedImage],
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> ImportReport:
    known = {image.fingerprint: image for image in dataset.images.all()}
    report = ImportReport()
    taken: dict[int, ListedImage] = {}
    for done, (entry, fetched) in enumerate(_fetch_in_order(listed, frozenset(known)), 1):
        try:
            fingerprint, decoded = fetched.result()
        except UnusableImage as error:
            report.problems.append({"image": entry.place, "reason": str(error)})
        else:
            if decoded is None:
                image = known[fingerprint]
            else:
                image, created = Image.objects.get_or_create(
                    dataset=dataset,
                    picture=_store(decoded),
                    defaults={"name": entry.name, "fingerprint": fingerprint, **_details(entry)},
                )
                report.added += created
            if image.pk in taken:
                report.duplicates.append({"image": entry.place, "same_as": taken[image.pk].place})
            else:
                taken[image.pk] = entry
                _update_details(image, entry)
                report.images.append(image)
        on_progress(done, len(listed))
    return report


def attach_pictures(
    wanted: Sequence[tuple[Image, ListedImage]], on_progress: Callable[[int, int], None]
) -> list[ImageProblem]:
    """Give images that lack a picture theirs. Returns the problems of those that still have none."""
    problems: list[ImageProblem] = []
    fetching = _fetch_in_order([entry for _, entry in wanted], known=())
    for done, ((image, _), (entry, fetched)) in enumerate(zip(wanted, fetching, strict=True), 1):
        try:
            _, decoded = fetched.result()
        except UnusableImage as error:
            problems.append({"image": entry.place, "reason": str(error)})
        else:
            image.picture = _store(decoded) if decoded else None
            image.save(update_fields=["picture"])
        on_progress(done, len(wanted))
    return problems


def _fetch_in_order(
    listed: Sequence[ListedImage], known: Container[str]
) -> Iterator[tuple[ListedImage, Future[Fetched]]]:
    """Work only a little ahead of the caller, so that memory stays flat."""
    threads = ThreadPoolExecutor(THREADS)
    ahead: deque[tuple[ListedImage, Future[Fetched]]] = deque()
    try:
        for entry in listed:
            ahead.append((entry, threads.submit(_fetch, entry, known)))
            if len(ahead) > 4 * THREADS:
                yield ahead.popleft()
        yield from ahead
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _fetch(entry: ListedImage, known: Container[str]) -> Fetched:
    data = None if entry.is_url else entry.read()
    fingerprint = hashlib.sha256(entry.source.encode() if data is None else data).hexdigest()
    if fingerprint in known:
        return fingerprint, None
    if data is None:
        data = entry.read()
    with _decoding:
        decoded = decode_image(data)
    if entry.stored_as and is_as_stored(data):  # it stays the same picture, and is not compressed again
        decoded = replace(decoded, sha256=entry.stored_as, jpeg=data)
    return fingerprint, decoded


def _store(decoded: DecodedImage) -> Picture:
    """Files first, then the row: a picture that the database knows is whole."""
    if picture := Picture.objects.filter(sha256=decoded.sha256).first():
        return picture
    picture = Picture(sha256=decoded.sha256)
    for path, data in ((picture.path, decoded.jpeg), (picture.thumbnail_path, decoded.thumbnail)):
        default_storage.delete(path)
        default_storage.save(path, ContentFile(data))
    about = {"width": decoded.width, "height": decoded.height, "perceptual_hash": decoded.perceptual_hash}
    return Picture.objects.get_or_create(sha256=decoded.sha256, defaults=about)[0]


def _details(entry: ListedImage) -> dict[str, object]:
    return {name: getattr(entry, name) for name in ("source", "tags", "caption", "licence", "credit")}


def _update_details(image: Image, entry: ListedImage) -> None:
    wanted = _details(entry) | {"name": entry.name}
    if changed := [name for name, value in wanted.items() if getattr(image, name) != value]:
        for name in changed:
            setattr(image, name, wanted[name])
        image.save(update_fields=changed)
