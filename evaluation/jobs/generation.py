"""The job that has a system write a candidate for each item, or rank its options."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from itertools import repeat
from pathlib import Path
from typing import Any

from crowdchat.corpus.images.stored import open_picture
from crowdchat.corpus.models import Dataset, Picture
from crowdchat.corpus.outputs import Output
from crowdchat.corpus.text import WITHDRAWN_TEXT
from crowdchat.corpus.tombstones import Tombstones
from crowdchat.errors import InputError
from crowdchat.files import replacing_together
from crowdchat.studies.removals import removals_held_off
from evaluation.candidates.ranks_file import write_job_ranks
from evaluation.candidates.reading import write_candidates
from evaluation.jobs.context import ModelJobContext
from evaluation.jobs.loading import load_chat_model, load_trained
from evaluation.jobs.planning import refuse_if_seen
from evaluation.models import Candidate, SavedModel
from evaluation.systems.baselines.items import Item, Query
from evaluation.systems.baselines.own import load_own_system, own_output
from evaluation.systems.baselines.settings import OWN, SYSTEMS
from evaluation.systems.datasets import items_by_key

OWN_BATCH_SIZE = 16
Result = Output | list[int]  # a text, or ranks
Writer = tuple[Callable[[Sequence[Item]], Sequence[Result]], int]  # and how many items it takes at once


def generate_candidates(context: ModelJobContext) -> None:
    """Goes on after the candidates that are stored."""
    job, spec = context.job, context.job.spec
    items = items_by_key(Dataset.objects.get(pk=spec["dataset"]), spec["task"])
    written = set(job.candidates.values_list("conversation", "round"))
    wanted = zip(spec["items"], spec.get("rounds", repeat(0)), strict=False)
    left = [key for key in wanted if key not in written and key in items]  # some may be excluded since
    total = len(written) + len(left)
    if left:
        is_trained = SYSTEMS.get(spec["system"], OWN).is_trained
        write, size = (
            _saved_model(context, [items[key] for key in left]) if is_trained else _asked_system(context)
        )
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


def _stored(result: Result) -> dict[str, Any]:
    return asdict(result.fit_to_store()) if isinstance(result, Output) else {"text": "", "ranks": result}


def _saved_model(context: ModelJobContext, items: Sequence[Item]) -> Writer:
    spec = context.job.spec
    chosen = {"pk": spec["model"]} if spec["model"] else {"job": context.job.after_id}
    if (saved := SavedModel.objects.filter(**chosen).first()) is None:
        raise InputError("Its model has been removed; ask for the candidates again.")
    if spec["must_be_unseen"]:  # the training data may have changed since this job was queued
        refuse_if_seen(saved.name, set(saved.seen), items)
    trained = load_trained(saved, spec["settings"])
    if trained.cache:
        trained.cache.fill({each for item in items for each in item.pictures}, context)
    model = trained.model
    if spec.get("ranker"):
        return lambda batch: model.rank(trained.examples(batch), spec["ranker"]), model.batch_size
    return lambda batch: trained.write(batch, spec["decoding"]), model.batch_size


def _asked_system(context: ModelJobContext) -> Writer:
    spec = context.job.spec
    context.progress("Loading", 0, 0)
    is_own = spec["system"] not in SYSTEMS
    system = load_own_system(spec["system"], spec["settings"]) if is_own else load_chat_model(spec)

    def query(item: Item) -> Query:
        image = open_picture(Picture(sha256=item.picture).path)
        return Query(item.id, spec["task"], item.context, item.question, image, item.image, item.history)

    def write(batch: Sequence[Item]) -> Sequence[Output]:
        with context.interruptible():
            outputs = system.generate(list(map(query, batch)))
            return _own_outputs(outputs, len(batch)) if is_own else outputs

    return write, max(1, int(getattr(system, "batch_size", OWN_BATCH_SIZE)))


def _own_outputs(texts: Any, wanted: int) -> list[Output]:
    given = list(texts) if hasattr(texts, "__iter__") and not isinstance(texts, str | dict) else None
    if given is None or len(given) != wanted:
        raise InputError(
            f"generate() was given {wanted} items and returned {str(given or texts)[:80]}; "
            "return a list with one string for each."
        )
    return [own_output(each, "generate") for each in given]
