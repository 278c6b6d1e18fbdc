"""Writing a system's ranks as the Visual Dialog challenge takes them, and scoring them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from crowdchat.corpus.formats.visdial import write_entries
from crowdchat.corpus.models import Dataset, Dialog, Relevance
from crowdchat.file_kinds import FileKind
from crowdchat.files import replacing
from evaluation.models import Job
from evaluation.scoring.recall import score_ranks
from evaluation.systems.baselines.items import Item
from evaluation.systems.baselines.settings import ANSWER
from evaluation.systems.datasets import items_by_key

RANKS_FILE = FileKind("json list", ("image_id", "round_id", "ranks"))


class RanksWritten(NamedTuple):
    ranked: int
    metrics: dict[str, Any]  # by name, as score_ranks gives them


def write_ranks(dataset: Dataset, ranked: Iterable[tuple[Item, list[int]]], out: Path) -> RanksWritten:
    """Write the ranks file, and score it."""
    ranked = list(ranked)
    numbers = dict(Dialog.objects.filter(pool__dataset=dataset).values_list("pk", "number"))
    scored = Relevance.objects.filter(round__dialog__pool__dataset=dataset)
    dense = {row[:2]: row[2] for row in scored.values_list("round__dialog", "round__number", "scores")}
    with replacing(out) as file:
        write_entries(
            ((numbers[item.conversation_id], item.round, ranks) for item, ranks in ranked), "ranks", file
        )
    metrics = score_ranks((ranks, item.truth, dense.get(item.key)) for item, ranks in ranked)
    return RanksWritten(len(ranked), metrics)


def write_job_ranks(job: Job, out: Path) -> RanksWritten:
    dataset = Dataset.objects.get(pk=job.spec["dataset"])
    items, rows = items_by_key(dataset, ANSWER), job.candidates.order_by("conversation", "round")
    ranked = (
        (items[pk, round], ranks or [])
        for pk, round, ranks in rows.values_list("conversation", "round", "ranks")
        if (pk, round) in items  # or it has been excluded or withdrawn since
    )
    return write_ranks(dataset, ranked, out)
