"""Which images look alike, by their colours and their words. It needs no model, so a web host can do it."""

from collections import Counter
from collections.abc import Collection, Sequence
from random import Random

import numpy as np
import PIL.Image
from django.core.files.storage import default_storage
from numpy.typing import NDArray
from scipy import sparse

from crowdchat.corpus.models import Image
from crowdchat.corpus.words import words_of

MOST_COMPARED = 5000  # so that time grows with the targets, and not with their square
SIDE, TARGETS_AT_ONCE = 12, 500


def look_alikes(
    targets: Collection[int], among: Sequence[int], count: int, random: Random
) -> dict[int, list[int]]:
    """For each target's id, the ids most like it, best first. The same picture is never one of them."""
    if not targets:
        return {}
    pool = random.sample(among, min(len(among), MOST_COMPARED))
    ids = list(dict.fromkeys([*pool, *sorted(targets)]))
    stored = Image.objects.select_related("picture").in_bulk(ids)
    images = [stored[pk] for pk in ids]
    colours, words = _colours(images), _words(images)
    pictures = np.array([image.picture_id for image in images])
    rows, found = [row for row, pk in enumerate(ids) if pk in targets], {}
    for start in range(0, len(rows), TARGETS_AT_ONCE):
        part = rows[start : start + TARGETS_AT_ONCE]
        likeness = colours[part] @ colours[: len(pool)].T + (words[part] @ words[: len(pool)].T).toarray()
        likeness[pictures[part, None] == pictures[: len(pool)]] = -np.inf
        for row, scores in zip(part, likeness, strict=True):
            best = np.argsort(-scores, kind="stable")[:count]
            found[ids[row]] = [pool[place] for place in best if np.isfinite(scores[place])]
    return found


def _colours(images: Sequence[Image]) -> NDArray[np.float32]:
    """Tiny copies, less their mean, as unit vectors."""
    tiny = np.empty((len(images), 3 * SIDE**2), np.float32)
    for row, image in enumerate(images):
        assert image.picture
        with default_storage.open(image.picture.thumbnail_path) as file, PIL.Image.open(file) as opened:
            opened.draft("RGB", (SIDE, SIDE))
            tiny[row] = np.asarray(
                opened.convert("RGB").resize((SIDE, SIDE), PIL.Image.Resampling.BOX)
            ).ravel()
    tiny -= tiny.mean(0)
    tiny /= np.maximum(np.linalg.norm(tiny, axis=1, keepdims=True), 1e-6)
    return tiny


def _words(images: Sequence[Image]) -> sparse.csr_array:
    """Those of the tags and the caption, rare ones weighing more, as unit vectors."""
    bags = [set(words_of(" ".join([image.caption, *image.tags]))) for image in images]
    uses = Counter(word for bag in bags for word in sorted(bag))
    columns = {word: place for place, word in enumerate(uses)}
    weights = sparse.lil_array((len(bags), len(uses) + 1))
    for row, bag in enumerate(bags):
        rarity = {word: np.log(len(bags) / uses[word]) for word in sorted(bag)}
        length = np.linalg.norm(list(rarity.values())) or 1
        for word, weight in rarity.items():
            weights[row, columns[word]] = weight / length
    return weights.tocsr()
