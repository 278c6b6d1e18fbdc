from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crowdchat.corpus.models import Image


class Gallery(NamedTuple):
    """The images that a finder in a live search chooses from."""

    ids: NDArray[np.int64]
    paths: tuple[str, ...]
    pictures: tuple[str, ...]


def read_gallery(dataset_id: int) -> Gallery:
    images = Image.objects.filter(dataset=dataset_id, gallery_item__offered=True).order_by("pk")
    ids, paths, pictures = zip(*images.values_list("pk", "source", "picture__sha256"), strict=True)
    return Gallery(np.array(ids), paths, pictures)
