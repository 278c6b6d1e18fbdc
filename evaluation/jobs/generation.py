"""The job that has a system write a candidate for each item, or rank its options."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import repeat
from pathlib import Path
from typing import Any

from crowdchat.corpus.models import Dataset
from crowdchat.corpus.outputs import Output
from crowdchat.corpus.text import WITHDRAWN_TEXT
from crowdchat.corpus.tombstones import Tombstones
from crowdchat.errors import InputError
from crowdchat.files import replacing_together
from crowdchat.studies.removals import removals_held_off
from evaluation.candidates.ranks_file import write_job_ranks
from evaluation.candidates.reading import write_candidates
from evaluation.jobs.context import ModelJobContext
from evaluation.models import Candidate, SavedModel
from evaluation.systems.base import Writer
from evaluation.systems.baselines.items import Item
from evaluation.systems.datasets import items_by_key
from evaluation.systems.leaks import refuse_if_seen
from evaluation.systems.registry import system_named


def generate_candidates(context: ModelJobContext) -> None:
    """Write the candidates that are not stored yet."""
    job, spec = context.job, context.job.spec
    items = items_by_key(Dataset.objects.get(pk=spec["dataset"]), spec["task"])
    written = set(job.candidates.values_list("conversation", "round"))
    wanted = zip(spec["items"], spec.get("rounds", repeat(0)), strict=False)
    left = [key for key in wanted if key not in written and key in items]  # some may be excluded since
    total = len(written) + len(left)
    if left:
        write, size = _load_writer(context, [items[key] for key in left])
        context.progress("Candidates", len(written), total)
        for start in range(0, len(left), size):
            batch = left[start : start + size]
            rows = [
                Candidate(job=job, conversation_id=pk, round=round, **_stored(output))
                for (pk, round), output in zip(batch, write([items[key] for key in batch]), strict=True)
            ]
            with removals_held_off(), context.storing():
                Candidate.objects.bulk_create(_without_removed_text(rows))
            context.progress("Candidates", len(written) + start + len(batch), total)
    with context.finishing():
        job.refresh_from_db(fields=["out"])
        if job.out and (out := Path(job.out["path"])).parent.is_dir():  # on another machine it is not
            with replacing_together(force=job.out.get("force", False)):
                if spec.get("ranker"):
                    write_job_ranks(job, out)
                else:
                    write_candidates(job, job.out["system"], out)


def _without_removed_text(rows: Sequence[Candidate]) -> list[Candidate]:
    """Something may have been redacted or withdrawn since the job read its items."""
    removed = Tombstones()
    for row in rows:
        row.text = removed.of_output(row.conversation_id, row.text)
    return [row for row in rows if row.text != WITHDRAWN_TEXT]


def _stored(result: Output | list[int]) -> dict[str, Any]:
    return asdict(result.fit_to_store()) if isinstance(result, Output) else {"text": "", "ranks": result}


def _load_writer(context: ModelJobContext, items: Sequence[Item]) -> Writer:
    spec = context.job.spec
    if (system := system_named(spec["system"])).is_trained:
        chosen = {"pk": spec["model"]} if spec["model"] else {"job": context.job.after_id}
        if (saved := SavedModel.objects.filter(**chosen).first()) is None:
            raise InputError("Its model has been removed; ask for the candidates again.")
        if spec["must_be_unseen"]:  # the training data may have changed since this job was queued
            refuse_if_seen(saved.name, set(saved.seen), items)
        spec = spec | {"model": saved.pk}
    return system.load_writer(spec, items, context)
