"""The job that has a retriever search for each image of a split, with a stand-in for the seeker."""

from typing import Any

from crowdchat.corpus.models import Dataset
from crowdchat.errors import InputError
from evaluation.jobs.context import ModelJobContext
from evaluation.models import SavedModel
from evaluation.systems.datasets import read_search_items
from evaluation.systems.leaks import seen_among
from evaluation.systems.registry import load_model


def simulate_searches(context: ModelJobContext) -> None:
    from evaluation.systems.baselines.search_training import search_for_each  # noqa: PLC0415 (torch)

    spec = context.job.spec
    models = SavedModel.objects.in_bulk(wanted := list(filter(None, [spec["model"], spec["simulator"]])))
    if len(models) < len(wanted):
        raise InputError("One of its models has been removed; ask for the searches again.")
    saved, speaker = models[spec["model"]], models.get(spec["simulator"])
    trained = load_model(saved)
    simulator = load_model(speaker).model if speaker else None
    dataset = Dataset.objects.get(pk=spec["dataset"])
    items = [item for item in read_search_items(dataset) if item.split == spec["split"] and item.picture]
    trained.compute_features(items, context)
    examples = trained.examples(items)
    variants = {"improved": trained.model}
    variants |= {"unimproved": trained.model.before_improvement()} if trained.model.unimproved else {}
    result: dict[str, Any] = {"system": saved.name, "simulator": speaker and speaker.name, "runs": {}}
    result["seeker"] = "attributes" if trained.model.attributes else "simulator" if simulator else "captions"
    result["seen"] = len(seen_among(items, {*saved.seen, *(speaker.seen if speaker else ())}))
    for done, (variant, model) in enumerate(variants.items()):
        context.progress("Searching", done, len(variants))
        rows, searches, played = search_for_each(
            model, simulator, examples, spec["rounds"], spec["seed"], spec["sample"]
        )
        result |= {"targets": searches.targets.tolist(), "first": searches.shown[:, 0].tolist()}
        result["runs"][variant] = {
            "shown": played.shown.tolist(),
            "ranks": played.ranks.tolist(),
            "feedback": played.feedback,
        }
    names, pictures = {item.picture: item.image for item in items}, list(examples.places)
    result["gallery"] = [[pictures[row], names[pictures[row]]] for row in rows]
    with context.finishing(result=result):
        return
