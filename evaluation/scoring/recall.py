"""Metrics of ranks, where 1 is the best. In Visual Dialog a round's `ranks` hold each option's."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ranked = tuple[Sequence[int], int | None, Sequence[float] | None]  # ranks, the true option, and relevance
Recalls = TypedDict("Recalls", {"r@1": float | None, "r@5": float | None, "r@10": float | None})


class RankMetrics(Recalls):
    """A metric is None if no round has what it needs."""

    mrr: float | None
    mean_rank: float | None
    ndcg: float | None
    rounds: int
    dense_rounds: int
    dense_without_relevant: int


def ranks_from(scores: Sequence[float]) -> list[int]:
    """The highest score is first, and a tie goes to the earlier option."""
    ranks = [0] * len(scores)
    for rank, option in enumerate(sorted(range(len(scores)), key=lambda option: -scores[option]), 1):
        ranks[option] = rank
    return ranks


def ndcg(ranks: Sequence[int], relevance: Sequence[float]) -> float | None:
    """Over the top K, where K options are relevant at all. It is undefined where none is."""
    if not (best := sorted(filter(None, relevance), reverse=True)):
        return None
    found = sum(
        gain / math.log2(rank + 1) for rank, gain in zip(ranks, relevance, strict=True) if rank <= len(best)
    )
    return found / sum(gain / math.log2(rank + 1) for rank, gain in enumerate(best, 1))


def score_ranks(rounds: Iterable[Ranked]) -> RankMetrics:
    true_ranks, gains = [], []
    for ranks, truth, relevance in rounds:
        true_ranks += [] if truth is None else [ranks[truth]]
        gains += [ndcg(ranks, relevance)] if relevance else []
    defined = [gain for gain in gains if gain is not None]
    return {
        "mrr": _mean([1 / rank for rank in true_ranks]),
        "r@1": _mean([rank <= 1 for rank in true_ranks]),
        "r@5": _mean([rank <= 5 for rank in true_ranks]),
        "r@10": _mean([rank <= 10 for rank in true_ranks]),
        "mean_rank": _mean(true_ranks),
        "ndcg": _mean(defined),
        "rounds": len(true_ranks),
        "dense_rounds": len(defined),
        "dense_without_relevant": len(gains) - len(defined),
    }


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None


def rank_percentile(ranks: ArrayLike, among: ArrayLike) -> NDArray[np.float64]:
    """The share of the other images that the target is ranked above: 100 at rank 1, and 0 at the last."""
    sizes = np.asarray(among, float)
    percentiles: NDArray[np.float64] = 100 * (sizes - np.asarray(ranks, float)) / np.maximum(sizes - 1, 1)
    return percentiles
