"""The ends of a rating scale, which no interval may pass."""

import numpy as np

from annotation.ratings import Ratings

Scale = tuple[float | None, float | None]  # the lowest and highest points; None for an end that is not known
UNKNOWN: Scale = (None, None)
FEWEST_RATERS_AT_AN_END, FEWEST_ITEMS_AT_AN_END = 3, 5


def evident_scale(ratings: Ratings, among: Ratings | None = None) -> Scale:
    """Find the ends that the ratings show: a value that many reach, and none `among` them passes."""

    def end(value: float) -> float | None:
        there = ratings.value == value
        raters, items = (len(np.unique(labels.codes[there])) for labels in (ratings.rater, ratings.item))
        return value if raters >= FEWEST_RATERS_AT_AN_END and items >= FEWEST_ITEMS_AT_AN_END else None

    values = (among or ratings).value
    lowest, highest = float(values.min()), float(values.max())
    return end(lowest) if lowest <= 1 else None, end(highest)  # no scale begins above 1
