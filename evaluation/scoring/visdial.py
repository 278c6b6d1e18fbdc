"""Scoring a ranks file against a file of dialogs, and showing the result."""

from pathlib import Path

from crowdchat.corpus.dialogs.files import load_json, read_dense, read_dialogs, read_ranks, sizes_in
from crowdchat.errors import InputError
from crowdchat.runtime.terminal import counted
from evaluation.scoring.recall import RankMetrics, score_ranks


def score_files(ranks_file: Path, dialogs_file: Path, dense_file: Path | None) -> RankMetrics:
    _, dialogs = read_dialogs(dialogs_file, load_json(dialogs_file))
    truths = {
        (dialog.image_id, number): each.truth
        for dialog in dialogs
        for number, each in enumerate(dialog.rounds, 1)
        if each.options
    }
    if not truths:
        raise InputError(
            f"{dialogs_file} has no answer options; import it, run `crowdchat options`, and export."
        )
    sizes, source = sizes_in(dialogs), str(dialogs_file)
    ranks = read_ranks(ranks_file, sizes, source)
    if missing := [place for place in truths if place not in ranks]:
        more = f", and {counted(len(missing) - 1, 'more round')}" if missing[1:] else ""
        raise InputError(
            f"{ranks_file} lacks image_id {missing[0][0]}, round_id {missing[0][1]}{more}; "
            f"rank every round that has options in {dialogs_file}."
        )
    dense = read_dense(dense_file, sizes, source) if dense_file else {}
    if not dense and all(truth is None for truth in truths.values()):
        raise InputError(f"{dialogs_file} has no gt_index, as in a test file; give one that has, or --dense.")
    return score_ranks((ranks[place], truth, dense.get(place)) for place, truth in truths.items())


def ranking_as_text(found: RankMetrics) -> str:
    lines = []
    if found["rounds"]:
        recalls = f"R@1 {found['r@1']:.4f}, R@5 {found['r@5']:.4f}, R@10 {found['r@10']:.4f}"
        lines.append(
            f"MRR {found['mrr']:.4f}, {recalls}, mean rank {found['mean_rank']:.2f}, "
            f"over {counted(found['rounds'], 'round')}"
        )
    if found["dense_rounds"]:
        lines.append(f"NDCG {found['ndcg']:.4f}, over {counted(found['dense_rounds'], 'round')}")
    if empty := found["dense_without_relevant"]:
        lines.append(f"NDCG leaves out {counted(empty, 'round')} in which no option is relevant")
    return "\n".join(lines) or "No round has a true answer or relevance scores, so there are no metrics."
