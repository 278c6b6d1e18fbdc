"""Reading a job's candidates out."""

from collections.abc import Iterator
from pathlib import Path

from django.db.models import Q

from crowdchat.corpus.formats import FORMAT_VERSION, jsonl
from crowdchat.corpus.models import Dataset
from crowdchat.file_kinds import FileKind
from crowdchat.files import replacing
from evaluation.models import Job, SavedModel
from evaluation.reports.automatic import Written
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


def candidates_of(job: Job, system: str) -> Iterator[Written]:
    items = items_by_key(Dataset.objects.get(pk=job.spec["dataset"]), job.spec["task"])
    rows = job.candidates.order_by("conversation", "round").defer("ranks")
    for row in rows:
        if item := items.get((row.conversation_id, row.round)):  # or it has been excluded or withdrawn since
            yield Written(job.spec["task"], item, system, row.text, None, row.finish, row.model_version)


def model_of(job: Job) -> str | None:
    """The name of the saved model, or of the chat model."""
    saved = SavedModel.objects.filter(Q(pk=job.spec["model"]) | Q(job__followers=job)).first()
    return saved.name if saved else job.spec["settings"].get("model")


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
