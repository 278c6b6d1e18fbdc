import numpy as np

from annotation.ratings import Codes, Numbers, group_total


def ordinal_alpha(unit: Codes, value: Numbers) -> float | None:
    """Krippendorff's alpha; None unless some unit has two ratings and the ratings vary.

    The ordinal distance between two answers is the difference of their mid-ranks, so sums of squares
    give alpha in one pass, on a scale with any number of points.
    """
    size = group_total(unit)
    unit, value, size = unit[size > 1], value[size > 1], size[size > 1]
    _, answer, times = np.unique(value, return_inverse=True, return_counts=True)
    if len(times) < 2:
        return None
    rank = (np.cumsum(times) - times / 2)[answer]
    within = ((rank - group_total(unit, rank) / size) ** 2 * size / (size - 1)).mean()
    return float(1 - within / rank.var(ddof=1))
