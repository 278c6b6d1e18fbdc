"""Whether a model has seen an image. What it has seen is stored as marks, which name no image."""

from collections.abc import Collection, Iterable, Sequence
from hashlib import sha256

from crowdchat.corpus.images.copies import find_copies, perceptual_hashes
from crowdchat.corpus.images.perceptual import alike
from crowdchat.corpus.models import Picture
from crowdchat.errors import InputError
from evaluation.systems.baselines.items import Item

_PERCEPTUAL = "~"  # before a mark that is a perceptual hash


def marks_of(picture: str, origin: str) -> set[str]:
    """An image is known again by its pixels, or by where it came from."""
    return {sha256(key.encode()).hexdigest()[:16] for key in (picture, origin) if key}


def portable_marks(seen: Collection[str]) -> set[str]:
    """Add what another home needs to know a copy, since it lacks the pictures themselves."""
    return {*seen, *(_PERCEPTUAL + each for each in perceptual_hashes(_stored_pictures(seen)).values())}


def seen_pictures(pictures: Collection[str], seen: Collection[str]) -> set[str]:
    """Return those of the pictures that were seen, in this size or another."""
    stored = _stored_pictures(seen) if seen else set()
    unknown = set(pictures) - stored
    found = (set(pictures) & stored) | {picture for picture, _ in find_copies(unknown, stored)}
    hashes = {mark.removeprefix(_PERCEPTUAL) for mark in seen if mark.startswith(_PERCEPTUAL)}
    if hashes and (from_elsewhere := hashes - set(perceptual_hashes(stored).values())):
        asked = perceptual_hashes(unknown)
        names = list(asked)
        found |= {names[row] for row, _ in alike(list(asked.values()), sorted(from_elsewhere))}
    return found


def seen_items(items: Iterable[Item], seen: Collection[str]) -> list[Item]:
    items = list(items)
    pictures = seen_pictures({item.picture for item in items if item.picture}, seen)
    return [
        item
        for item in items
        if item.picture in pictures or any(mark in seen for mark in marks_of(item.picture, item.origin))
    ]


def seen_among(items: Iterable[Item], seen: Collection[str]) -> list[str]:
    """Return the names of their images that were seen."""
    return sorted({item.image for item in seen_items(items, seen)})


def refuse_if_seen(label: str, seen: Collection[str], items: Sequence[Item]) -> None:
    if names := seen_among(items, seen):
        raise InputError(
            f"{label}: its training data holds {len(names):,} of the images to be rated, such as {names[0]}; "
            "train it on other images, or rate other splits."
        )


def _stored_pictures(seen: Collection[str]) -> set[str]:
    pictures = Picture.objects.values_list("sha256", flat=True).iterator()
    return {picture for picture in pictures if any(mark in seen for mark in marks_of(picture, ""))}
