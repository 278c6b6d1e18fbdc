"""Exact nearest neighbours, a block at a time, so that memory does not grow with the index."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

QUERIES_AT_ONCE = 512
ROWS_AT_ONCE = 16_384
GROUP = 16


def nearest(
    queries: Tensor, index: Tensor, count: int, barred: Mapping[int, Sequence[int]]
) -> list[list[int]]:
    """For each query, the rows of `index` with the largest dot product, less those barred to it."""
    best = queries.new_full((len(queries), count), -torch.inf)
    found = torch.zeros_like(best, dtype=torch.long)
    pairs = torch.tensor([(query, row) for query, rows in barred.items() for row in rows], dtype=torch.long)
    pairs = pairs.view(-1, 2).to(queries.device)
    buffer = queries.new_empty(QUERIES_AT_ONCE * ROWS_AT_ONCE)
    for first_row in range(0, len(index), ROWS_AT_ONCE):
        block = index[first_row : first_row + ROWS_AT_ONCE].to(queries.device).float()
        for first in range(0, len(queries), QUERIES_AT_ONCE):
            part = slice(first, first + QUERIES_AT_ONCE)
            shape = (len(queries[part]), len(block))
            scores = torch.mm(queries[part], block.T, out=buffer[: shape[0] * shape[1]].view(shape))
            local = pairs - pairs.new_tensor([first, first_row])
            local = local[((local >= 0) & (local < pairs.new_tensor(shape))).all(1)]
            scores[local[:, 0], local[:, 1]] = -torch.inf
            top, rows = _largest(scores, count)
            best[part], kept = torch.cat([best[part], top], 1).topk(count)
            found[part] = torch.cat([found[part], rows + first_row], 1).gather(1, kept)
    return [rows[:real] for rows, real in zip(found.tolist(), best.isfinite().sum(1).tolist(), strict=True)]


def _largest(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """topk, for a fraction of its cost: the largest scores lie in the groups with the largest maxima."""
    groups, left_over = divmod(scores.shape[1], GROUP)
    if left_over or groups < count:
        return scores.topk(min(count, scores.shape[1]), sorted=False)
    best_groups = scores.view(-1, GROUP, groups).amax(1).topk(count, sorted=False).indices
    members = (best_groups[:, :, None] + groups * torch.arange(GROUP, device=scores.device)).flatten(1)
    top, places = scores.gather(1, members).topk(count, sorted=False)
    return top, members.gather(1, places)
