"""Metrics of ranks, where 1 is the best. In Visual Dialog a round's `ranks` hold each option's."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

RECALL_AT = (1, 5, 10)
Ranked = tuple[Sequence[int], int | None, Sequence[float] | None]  # ranks, the true option, and relevance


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


def score_ranks(rounds: Iterable[Ranked]) -> dict[str, Any]:
    """A metric is None if no round has what it needs."""
    true_ranks, gains = [], []
    for ranks, truth, relevance in rounds:
        true_ranks += [] if truth is None else [ranks[truth]]
        gains += [ndcg(ranks, relevance)] if relevance else []
    defined = [gain for gain in gains if gain is not None]
    values: dict[str, Sequence[float]] = {
        "mrr": [1 / rank for rank in true_ranks],
        **{f"r@{most}": [rank <= most for rank in true_ranks] for most in RECALL_AT},
        "mean_rank": true_ranks,
        "ndcg": defined,
    }
    return {name: fmean(each) if each else None for name, each in values.items()} | {
        "rounds": len(true_ranks),
        "dense_rounds": len(defined),
        "dense_without_relevant": len(gains) - len(defined),
    }


def rank_percentile(ranks: ArrayLike, among: ArrayLike) -> NDArray[np.float64]:
    """The share of the other images that the target is ranked above: 100 at rank 1, and 0 at the last."""
    sizes = np.asarray(among, float)
    percentiles: NDArray[np.float64] = 100 * (sizes - np.asarray(ranks, float)) / np.maximum(sizes - 1, 1)
    return percentiles
