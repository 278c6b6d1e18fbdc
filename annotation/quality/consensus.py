"""What the other raters lead us to expect of each rating."""

import numpy as np

from annotation.ratings import Numbers, Ratings, combine, group_total

LENIENCY_SHRINKAGE = 5  # a rater's leniency is estimated as if they had this many more, ordinary ratings


class Consensus:
    """A rating is predicted by its system's mean and its own item's ratings, both without its rater."""

    def __init__(self, ratings: Ratings) -> None:
        self._ratings = ratings
        self._system = combine(ratings.system.codes, ratings.criterion.codes, ratings.task.codes)
        self._own_share = combine(self._system, ratings.rater.codes)
        self._leniency = np.zeros(len(ratings))

    def predict(self, trust: Numbers) -> Numbers:
        """`trust` weighs each rater, from 0 to 1. Each call also refines who is harsh and who lenient."""
        ratings = self._ratings
        weight, value = trust[ratings.rater.codes], ratings.value - self._leniency
        overall = np.average(value, weights=weight)

        def among_others(values: Numbers) -> Numbers:
            return group_total(self._system, values) - group_total(self._own_share, values)

        by_system = overall + among_others(weight * (value - overall)) / (among_others(weight) + 1)
        residual = value - by_system
        their_weight = group_total(ratings.unit, weight) - weight
        their_sum = group_total(ratings.unit, weight * residual) - weight * residual
        # The less raters agree about an item, and the fewer they are, the less their mean is believed.
        shared = (weight * residual) @ their_sum / max(float(weight @ their_weight), 1e-9)
        whole = np.average(residual**2, weights=weight)
        agreement = np.clip(shared / whole, 0.01, 0.95) if whole else 0.01
        prediction: Numbers = by_system + their_sum / (their_weight + (1 - agreement) / agreement)

        surplus = ratings.rater.total(ratings.value - prediction) / (
            ratings.rater.total() + LENIENCY_SHRINKAGE
        )
        self._leniency = surplus[ratings.rater.codes]
        return prediction
