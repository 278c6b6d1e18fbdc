"""Comparing perceptual hashes."""

from base64 import b64decode
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from crowdchat.corpus.images.decode import HASH_SIDE as SIDE

MOST_APART = 0.12  # the difference between two grids, as a share of their contrast
MOST_COMPARED = 16  # so that a heap of white pages takes no quadratic time
QUERIES_AT_ONCE = 2000
_MOST_CONTRAST = 128
_SLACK = 2  # of the search, which keeps it near to linear; a copy is far nearer than other pictures are


def alike(hashes: Sequence[str], among: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yield the places, in `hashes` and in `among`, of each two that may be of one picture."""
    from scipy.spatial import KDTree  # noqa: PLC0415 (most processes compare nothing)

    if not (hashes and among):
        return
    known, asked = _as_grids(among), _as_grids(hashes)
    tree = KDTree(_coarse(known))
    for start in range(0, len(asked), QUERIES_AT_ONCE):
        part = asked[start : start + QUERIES_AT_ONCE].astype(np.float32)
        reach = MOST_APART * _MOST_CONTRAST * tree.m**0.5
        nearest = np.asarray(
            tree.query(_coarse(part), MOST_COMPARED, eps=_SLACK, distance_upper_bound=reach)[1]
        )
        rows, columns = np.nonzero(nearest < len(known))
        others = nearest[rows, columns]
        difference = np.square(part[rows] - known[others]).mean(axis=(1, 2, 3))
        contrast = part.var(axis=(1, 2)).mean(axis=1)  # none in a picture of one colour, so it has no copies
        is_near = difference < MOST_APART**2 * contrast[rows]
        yield from zip((start + rows[is_near]).tolist(), others[is_near].tolist(), strict=True)


def _as_grids(hashes: Sequence[str]) -> NDArray[np.uint8]:
    return np.frombuffer(b"".join(map(b64decode, hashes)), np.uint8).reshape(-1, SIDE, SIDE, 3)


def _coarse(grids: NDArray[np.uint8 | np.float32]) -> NDArray[np.float64]:
    """The four quarters' colours, since a tree is quick only in few dimensions."""
    quarters = grids.reshape(-1, 2, SIDE // 2, 2, SIDE // 2, 3).mean(axis=(2, 4))
    return np.asarray(quarters).reshape(len(grids), -1)
