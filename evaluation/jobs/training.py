"""The job that trains a system and saves it."""

from dataclasses import replace
from importlib.metadata import version
from typing import Any

from crowdchat.corpus.models import Dataset
from evaluation.baselines.dialog import DialogModel
from evaluation.baselines.generator import Generator
from evaluation.baselines.model_file import MODEL_FORMAT
from evaluation.baselines.network import best_device
from evaluation.baselines.retriever import Retriever
from evaluation.baselines.settings import SYSTEMS
from evaluation.datasets import choose_training_data, read_items
from evaluation.jobs.attempt import Attempt
from evaluation.jobs.features import FeatureCache, blind_examples
from evaluation.saved import register_model, store_file

FAMILIES: dict[str, Any] = {"generator": Generator, "retriever": Retriever, "dialog": DialogModel}


def train_model(attempt: Attempt) -> None:
    spec = attempt.job.spec
    kind, task, dataset = SYSTEMS[spec["system"]], spec["task"], Dataset.objects.get(pk=spec["dataset"])
    other = Dataset.objects.filter(pk=spec["validation"]).first()
    tuning = (other.name, read_items(other, task)) if other else None
    data = choose_training_data(kind, task, dataset.name, read_items(dataset, task), tuning)
    attempt.fingerprint = data.fingerprint
    cache = FeatureCache(spec["settings"]["backbone"], regions=kind.sees_regions) if kind.sees_image else None
    if cache:
        cache.fill({item.picture for item in (*data.train, *data.validation)}, attempt)
        vars(cache).pop("network", None)  # its memory is wanted for training
    train, validation = map(cache.examples if cache else blind_examples, (data.train, data.validation))
    settings = kind.settings.model_validate(spec["settings"])
    file = FAMILIES[kind.family].train(kind, settings, train, validation, attempt).to_file()
    card = {
        "format_version": MODEL_FORMAT,
        "system": spec["system"],
        "task": task,
        "settings": spec["settings"],
        "seed": spec["settings"]["seed"],
        "features": cache and cache.key,
        "data": {
            "name": dataset.name,
            "fingerprint": attempt.fingerprint,
            "items": len(data.train),
            "references": sum(len(item.references) for item in data.train),
            "without_picture": data.without_picture,
            "validation_items": len(data.validation),
            "validated_on": data.validated_on or None,
        },
        "made_with": {name: version(name) for name in ("crowdchat", "torch")}
        | {"device": best_device().type},
    }
    file = replace(file, card=card | file.card, texts=file.texts | {"seen": sorted(data.seen)})
    path = store_file(file, "models")
    with attempt.finishing():
        register_model(file, path, spec["name"], attempt.job)
