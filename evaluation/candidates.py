"""Reading a job's candidates out."""

from collections.abc import Iterator
from pathlib import Path

from crowdchat.corpus.formats import FORMAT_VERSION, jsonl
from crowdchat.corpus.models import Dataset
from crowdchat.files import replacing
from evaluation.datasets import items_by_conversation
from evaluation.models import Job
from evaluation.reports.automatic import Written


def candidates_of(job: Job, system: str) -> Iterator[Written]:
    items = items_by_conversation(Dataset.objects.get(pk=job.spec["dataset"]), job.spec["task"])
    for conversation_id, text in job.candidates.order_by("conversation").values_list("conversation", "text"):
        yield Written(job.spec["task"], items[conversation_id], system, text)


def write_candidates(job: Job, system: str, out: Path) -> None:
    records = (
        {
            "id": item.id,
            "image": item.image,
            "text": text,
            "system": system,
            "task": task,
            "split": item.split,
        }
        | {"context": item.context, "question": item.question, "format_version": FORMAT_VERSION}
        for task, item, _, text, _ in candidates_of(job, system)
    )
    with replacing(out) as file:
        jsonl.write(records, file, longest=0)
