"""Reading a job's candidates out."""

from collections.abc import Iterator
from pathlib import Path

from django.db.models import Q

from crowdchat.corpus.formats import FORMAT_VERSION, jsonl
from crowdchat.corpus.models import Dataset
from crowdchat.files import replacing
from evaluation.datasets import items_by_key
from evaluation.models import Job, SavedModel
from evaluation.reports.automatic import Written


def candidates_of(job: Job, system: str) -> Iterator[Written]:
    items = items_by_key(Dataset.objects.get(pk=job.spec["dataset"]), job.spec["task"])
    rows = job.candidates.order_by("conversation", "round").values_list("conversation", "round", "text")
    for conversation_id, round, text in rows:
        if item := items.get((conversation_id, round)):  # or it has been excluded or withdrawn since
            yield Written(job.spec["task"], item, system, text)


def model_of(job: Job) -> str | None:
    """The name of the saved model, or of the chat model."""
    saved = SavedModel.objects.filter(Q(pk=job.spec["model"]) | Q(job__followers=job)).first()
    return saved.name if saved else job.spec["settings"].get("model")


def write_candidates(job: Job, system: str, out: Path) -> list[Written]:
    written = list(candidates_of(job, system))
    about = {"system": system, "model": model_of(job), "format_version": FORMAT_VERSION}
    records = (
        {
            "id": item.id,
            "image": item.image,
            "text": text,
            "task": task,
            "split": item.split,
        }
        | {"context": item.context, "question": item.question}
        | about
        for task, item, _, text, _ in written
    )
    with replacing(out) as file:
        jsonl.write(records, file)
    return written
