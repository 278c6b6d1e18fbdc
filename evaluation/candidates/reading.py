"""Reading out a job's candidates, or its ranks as the Visual Dialog challenge takes them."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from crowdchat.corpus.formats import FORMAT_VERSION, jsonl
from crowdchat.corpus.formats.visdial import write_entries
from crowdchat.corpus.models import Dataset, Dialog, Relevance
from crowdchat.file_kinds import FileKind
from crowdchat.files import replacing
from evaluation.models import Job
from evaluation.reports.automatic import Written
from evaluation.scoring.recall import RankMetrics, score_ranks
from evaluation.systems.baselines.items import Item
from evaluation.systems.baselines.settings import ANSWER
from evaluation.systems.datasets import items_by_key

CANDIDATES_FILE = FileKind(
    "json",
    (
        "id",
        "image",
        "text",
        "finish",
        "model_version",
        "task",
        "split",
        "context",
        "question",
        "system",
        "model",
        "format_version",
    ),
)
RANKS_FILE = FileKind("json list", ("image_id", "round_id", "ranks"))


def candidates_of(job: Job, system: str) -> Iterator[Written]:
    items = items_by_key(Dataset.objects.get(pk=job.spec["dataset"]), job.spec["task"])
    rows = job.candidates.order_by("conversation", "round").defer("ranks")
    for row in rows:
        if item := items.get((row.conversation_id, row.round)):  # or it has been excluded or withdrawn since
            yield Written(job.spec["task"], item, system, row.text, None, row.finish, row.model_version)


def model_of(job: Job) -> str | None:
    """The name of the saved model, or of the chat model."""
    return saved.name if (saved := job.saved_model()) else job.spec["settings"].get("model")


def write_candidates(job: Job, system: str, out: Path) -> list[Written]:
    written = list(candidates_of(job, system))
    about = {"system": system, "model": model_of(job), "format_version": FORMAT_VERSION}
    records = (
        {"id": each.item.id, "image": each.item.image, "text": each.text, **each.ending}
        | {"task": each.task, "split": each.item.split}
        | {"context": each.item.context, "question": each.item.question}
        | about
        for each in written
    )
    with replacing(out) as file:
        jsonl.write(records, file)
    return written


class RanksWritten(NamedTuple):
    ranked: int
    metrics: RankMetrics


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
