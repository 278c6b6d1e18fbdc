"""The job that trains a system and saves it."""

from dataclasses import replace
from importlib.metadata import version
from typing import Any

from crowdchat.corpus.models import Dataset
from crowdchat.errors import InputError
from evaluation.jobs.context import ModelJobContext
from evaluation.jobs.features import FeatureCache, blind_examples
from evaluation.jobs.loading import load_trained
from evaluation.models import SavedModel
from evaluation.systems.baselines.captioner import Captioner
from evaluation.systems.baselines.dialog import DialogModel
from evaluation.systems.baselines.generator import Generator
from evaluation.systems.baselines.model_file import MODEL_FORMAT
from evaluation.systems.baselines.network import best_device
from evaluation.systems.baselines.retriever import Retriever
from evaluation.systems.baselines.search_training import train_searcher
from evaluation.systems.baselines.searcher import Searcher
from evaluation.systems.baselines.settings import SYSTEMS, SearchSettings
from evaluation.systems.datasets import choose_training_data, read_items
from evaluation.systems.leaks import portable_marks
from evaluation.systems.saved import register_model, store_file

FAMILIES: dict[str, Any] = {"generator": Generator, "retriever": Retriever, "dialog": DialogModel}
FAMILIES |= {"captioner": Captioner, "searcher": Searcher}


def train_model(context: ModelJobContext) -> None:
    spec = context.job.spec
    kind, task, dataset = SYSTEMS[spec["system"]], spec["task"], Dataset.objects.get(pk=spec["dataset"])
    other = Dataset.objects.filter(pk=spec["validation"]).first()
    tuning = (other.name, read_items(other, task)) if other else None
    data = choose_training_data(kind, task, dataset.name, read_items(dataset, task), tuning)
    context.fingerprint = data.fingerprint
    cache = FeatureCache(spec["settings"]["backbone"], regions=kind.sees_regions) if kind.sees_image else None
    if cache:
        cache.fill({each for item in (*data.train, *data.validation) for each in item.pictures}, context)
        vars(cache).pop("network", None)  # its memory is wanted for training
    train, validation = map(cache.examples if cache else blind_examples, (data.train, data.validation))
    settings = kind.settings.model_validate(spec["settings"])
    seen = data.seen
    if isinstance(settings, SearchSettings):
        saved = _simulator_of(context)
        simulator = load_trained(saved, saved.card["settings"]).model if saved else None
        file = train_searcher(kind, settings, train, validation, context, simulator).to_file()
        file.card["simulator"] = saved and saved.name
        seen |= frozenset(saved.seen if saved else ())
    else:
        file = FAMILIES[kind.family].train(kind, settings, train, validation, context).to_file()
    card = {
        "format_version": MODEL_FORMAT,
        "system": spec["system"],
        "task": task,
        "settings": spec["settings"],
        "seed": spec["settings"]["seed"],
        "features": cache and cache.key,
        "data": {
            "name": dataset.name,
            "fingerprint": context.fingerprint,
            "items": len(data.train),
            "references": sum(len(item.references) for item in data.train),
            "without_picture": data.without_picture,
            "validation_items": len(data.validation),
            "validated_on": data.validated_on or None,
        },
        "made_with": {name: version(name) for name in ("crowdchat", "torch")}
        | {"device": best_device().type},
    }
    file = replace(file, card=card | file.card, texts=file.texts | {"seen": sorted(portable_marks(seen))})
    path = store_file(file, "models")
    with context.finishing():
        register_model(file, path, spec["name"], context.job)


def _simulator_of(context: ModelJobContext) -> SavedModel | None:
    named, after = context.job.spec.get("simulator"), context.job.after_id
    if not (named or after):
        return None
    if saved := SavedModel.objects.filter(**{"pk": named} if named else {"job": after}).first():
        return saved
    raise InputError("Its simulator has been removed; ask for the training again.")
