"""The rule of Mostafazadeh et al. (2017): discard raters more than 2 standard deviations from the mean.

The paper does not say of what. We read it as each rater's mean rating, among all raters' means.
"""

import numpy as np

from annotation.quality.verdicts import Verdicts
from annotation.ratings import Ratings

DEVIATIONS = 2


def judge_as_the_paper(ratings: Ratings) -> Verdicts:
    counts = ratings.rater.total()
    present = np.flatnonzero(counts)
    means = ratings.rater.total(ratings.value)[present] / counts[present]
    if np.allclose(means, means[0]):
        return Verdicts()
    distances = np.abs(means - means.mean()) / means.std(ddof=1)
    excluded = {
        ratings.rater.names[rater]: f"their mean rating, {mean:.2f}, is {distance:.1f} standard deviations "
        f"from the mean of all raters, {means.mean():.2f}"
        for rater, mean, distance in zip(present.tolist(), means, distances, strict=True)
        if distance > DEVIATIONS
    }
    return Verdicts(excluded)
