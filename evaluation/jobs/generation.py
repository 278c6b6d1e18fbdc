"""The job that has a system write a candidate for each item."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from annotation.kinds.candidates import MAX_CANDIDATE_CHARACTERS
from crowdchat.corpus.models import Dataset, Picture
from crowdchat.corpus.text import one_line, storable
from crowdchat.errors import InputError
from evaluation.baselines.items import Item, Query, System
from evaluation.baselines.settings import OWN, SYSTEMS, VlmSettings
from evaluation.candidates import write_candidates
from evaluation.datasets import items_by_conversation
from evaluation.jobs.attempt import Attempt
from evaluation.jobs.features import FeatureCache, blind_examples, open_picture
from evaluation.models import Candidate, SavedModel
from evaluation.planning import refuse_if_seen
from evaluation.saved import load_file

OWN_BATCH_SIZE = 16
Writer = tuple[Callable[[Sequence[Item]], Sequence[str]], int]  # and how many items it takes at once


def generate_candidates(attempt: Attempt) -> None:
    """Goes on after the candidates that are stored."""
    job, spec = attempt.job, attempt.job.spec
    items = items_by_conversation(Dataset.objects.get(pk=spec["dataset"]), spec["task"])
    written = set(job.candidates.values_list("conversation", flat=True))
    left = [pk for pk in spec["items"] if pk not in written and pk in items]  # some may be excluded since
    total = len(written) + len(left)
    if left:
        is_trained = SYSTEMS.get(spec["system"], OWN).is_trained
        write, size = (
            _saved_model(attempt, [items[pk] for pk in left]) if is_trained else _asked_system(attempt)
        )
        attempt.progress("Candidates", len(written), total)
        for start in range(0, len(left), size):
            batch = left[start : start + size]
            texts = [
                one_line(storable(text))[:MAX_CANDIDATE_CHARACTERS]
                for text in write([items[pk] for pk in batch])
            ]
            with attempt.storing():
                rows = zip(batch, texts, strict=True)
                Candidate.objects.bulk_create(
                    Candidate(job=job, conversation_id=pk, text=text) for pk, text in rows
                )
            attempt.progress("Candidates", len(written) + start + len(batch), total)
    with attempt.finishing():
        job.refresh_from_db(fields=["out"])
        if job.out and Path(job.out["path"]).parent.is_dir():  # on another machine it is not
            write_candidates(job, job.out["system"], Path(job.out["path"]))


def _saved_model(attempt: Attempt, items: Sequence[Item]) -> Writer:
    from evaluation.jobs.training import FAMILIES

    spec = attempt.job.spec
    chosen = {"pk": spec["model"]} if spec["model"] else {"job": attempt.job.after_id}
    if (saved := SavedModel.objects.filter(**chosen).first()) is None:
        raise InputError("Its model has been removed; ask for the candidates again.")
    if spec["must_be_unseen"]:  # the training data may have changed since this job was queued
        refuse_if_seen(saved.name, set(saved.seen), items)
    kind = SYSTEMS[saved.system]
    cache = FeatureCache(spec["settings"]["backbone"]) if kind.sees_image else None
    if cache:
        if cache.key != saved.card["features"]:
            raise InputError(
                f'"{saved.name}" was trained with other weights than those of {cache.backbone}; '
                "set backbone to where its own are."
            )
        cache.fill({item.picture for item in items}, attempt)
    model = FAMILIES[kind.family].from_file(
        kind, kind.settings.model_validate(spec["settings"]), load_file(saved.path)
    )
    examples = cache.examples if cache else blind_examples
    return lambda batch: model.write(examples(batch), spec["decoding"]), model.batch_size


def _asked_system(attempt: Attempt) -> Writer:
    spec = attempt.job.spec
    attempt.progress("Loading", 0, 0)
    system = _load_system(spec["system"], dict(spec["settings"]))

    def query(item: Item) -> Query:
        image = open_picture(Picture(sha256=item.picture).path)
        return Query(item.id, spec["task"], item.context, item.question, image, item.image)

    def write(batch: Sequence[Item]) -> Sequence[str]:
        with attempt.interruptible():
            return _checked(system.generate(list(map(query, batch))), len(batch))

    return write, max(1, int(getattr(system, "batch_size", OWN_BATCH_SIZE)))


def _load_system(name: str, settings: dict[str, Any]) -> System:
    if name != "vlm":
        from evaluation.baselines.own import load_own_system

        return load_own_system(name, settings)
    model, checked = settings.pop("model"), VlmSettings.model_validate(settings)
    if checked.endpoint:
        from evaluation.baselines.endpoint import EndpointVlm

        return EndpointVlm(model, checked)
    from evaluation.baselines.vlm import LocalVlm

    return LocalVlm(model, checked)


def _checked(texts: Any, wanted: int) -> list[str]:
    given = list(texts) if hasattr(texts, "__iter__") and not isinstance(texts, str) else None
    if given is None or len(given) != wanted or not all(isinstance(text, str) for text in given):
        raise InputError(
            f"generate() was given {wanted} items and returned {str(given or texts)[:80]}; "
            "return a list with one string for each."
        )
    return given
