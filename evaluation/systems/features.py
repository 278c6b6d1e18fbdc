"""Image features, computed once for each picture and backbone."""

import hashlib
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from crowdchat.corpus.images.decode import THUMBNAIL_SIDE
from crowdchat.corpus.images.stored import open_picture
from crowdchat.corpus.models import Picture
from crowdchat.errors import InputError
from evaluation.models import Features
from evaluation.systems.baselines.items import Examples, Item
from evaluation.systems.baselines.monitor import Monitor
from evaluation.systems.baselines.settings import REGIONS_ACROSS

if TYPE_CHECKING:
    from evaluation.systems.baselines.backbones import Backbone

ROWS_AT_ONCE = 2000
SIDE_NEEDED = 256  # backbones crop 224 pixels from this
_HALF = np.dtype("<f2")


def blind_examples(items: Sequence[Item]) -> Examples:
    return Examples(items, np.empty((1, 0), np.float16), np.zeros(len(items), np.intp))


class FeatureCache:
    def __init__(self, backbone: str, *, regions: bool = False) -> None:
        self.backbone, self._regions, self._pooled_key = backbone, regions, _key_of(backbone)
        self.key = self._pooled_key + f" in {REGIONS_ACROSS}x{REGIONS_ACROSS} regions" * regions

    @cached_property
    def network(self) -> "Backbone":
        from evaluation.systems.baselines.backbones import Backbone  # noqa: PLC0415 (torch)

        return Backbone(self.backbone, with_regions=self._regions)

    def fill(self, pictures: Collection[str], monitor: Monitor) -> None:
        """Each batch is stored as it is made, so a killed job loses one at most."""
        paths: dict[str, str] = {}
        for part in _in_parts(sorted(pictures)):
            cached = Features.objects.filter(backbone=self.key, picture__in=part).values_list(
                "picture", flat=True
            )
            for picture in Picture.objects.filter(sha256__in=set(part) - set(cached)):
                paths[picture.sha256] = _smallest_copy(picture)
        if not paths:
            return
        monitor.progress("Image features", done := 0, len(paths))
        for keys, vectors in self.network.extract(list(paths), lambda key: open_picture(paths[key])):
            pooled, regions = np.hsplit(vectors.astype(_HALF), [self.network.pooled_width])
            rows = [
                Features(backbone=kind, picture=key, vector=vector.tobytes())
                for kind, part in ({self.key: regions} | {self._pooled_key: pooled}).items()
                for key, vector in zip(keys, part, strict=True)
            ]
            with monitor.storing():
                Features.objects.bulk_create(rows, ignore_conflicts=True)
            monitor.progress("Image features", done := done + len(keys), len(paths))

    def examples(self, items: Sequence[Item]) -> Examples:
        places: dict[str, int] = {}
        rows = np.fromiter((places.setdefault(item.picture, len(places)) for item in items), np.intp)
        for item in (each for each in items if each.shown):
            places.setdefault(item.shown, len(places))
        features = np.empty((0, 0), np.float16)
        for part in _in_parts(list(places)):
            stored = dict(
                Features.objects.filter(backbone=self.key, picture__in=part).values_list("picture", "vector")
            )
            vectors = np.stack([np.frombuffer(stored[picture], _HALF) for picture in part])
            if not features.size:
                features = np.empty((len(places), vectors.shape[1]), np.float16)
            features[places[part[0]] :][: len(part)] = vectors
        return Examples(items, features, rows, places)


def _in_parts(keys: Sequence[str]) -> list[Sequence[str]]:
    return [keys[start : start + ROWS_AT_ONCE] for start in range(0, len(keys), ROWS_AT_ONCE)]


def _smallest_copy(picture: Picture) -> str:
    """Decoding a large photo would take longer than the backbone does."""
    short, long = sorted((picture.width, picture.height))
    is_enough = long > THUMBNAIL_SIDE and short * THUMBNAIL_SIDE / long >= SIDE_NEEDED
    return picture.thumbnail_path if is_enough else picture.path


def _key_of(backbone: str) -> str:
    """Local weights are known by their content, wherever they lie."""
    if not (path := Path(backbone)).is_absolute():
        return backbone
    if not path.exists():
        raise InputError(f"The backbone {path} is not on this machine; set backbone to where it is.")
    digest = hashlib.sha256()
    for each in filter(Path.is_file, sorted(path.iterdir()) if path.is_dir() else [path]):
        with each.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{digest.hexdigest()}"
