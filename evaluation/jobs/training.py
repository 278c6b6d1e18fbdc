"""The jobs that compute image features ahead of time, and that train a system and save it."""

from dataclasses import replace
from importlib.metadata import version

from crowdchat.corpus.models import Dataset, Picture
from crowdchat.errors import InputError
from evaluation.jobs.context import ModelJobContext
from evaluation.models import Job, SavedModel
from evaluation.systems.baselines.model_file import MODEL_FORMAT
from evaluation.systems.datasets import read_items
from evaluation.systems.features import FeatureCache, blind_examples
from evaluation.systems.leaks import portable_marks
from evaluation.systems.registry import load_model, trained_system
from evaluation.systems.saved import register_model
from evaluation.systems.storage import store_file
from evaluation.systems.training_data import choose_training_data


def extract_features(context: ModelJobContext) -> None:
    spec = context.job.spec
    pictures = Picture.objects.filter(images__dataset=spec["dataset"]).values_list("sha256", flat=True)
    FeatureCache(spec["backbone"]).fill(set(pictures), context)
    with context.finishing():
        return


def train_model(context: ModelJobContext) -> None:
    from evaluation.systems.baselines.network import best_device  # noqa: PLC0415 (torch)

    spec = context.job.spec
    system, task, dataset = (
        trained_system(spec["system"]),
        spec["task"],
        Dataset.objects.get(pk=spec["dataset"]),
    )
    other = Dataset.objects.filter(pk=spec["validation"]).first()
    tuning = (other.name, read_items(other, task)) if other else None
    data = choose_training_data(system, task, dataset.name, read_items(dataset, task), tuning)
    context.fingerprint = data.fingerprint
    cache = system.feature_cache(spec["settings"])
    if cache:
        cache.fill({each for item in (*data.train, *data.validation) for each in item.pictures}, context)
        vars(cache).pop("network", None)  # its memory is wanted for training
    train, validation = map(cache.examples if cache else blind_examples, (data.train, data.validation))
    simulator = _simulator_of(context.job)
    file = system.train(
        spec["settings"], train, validation, context, load_model(simulator) if simulator else None
    )
    seen = data.seen | frozenset(simulator.seen if simulator else ())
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


def _simulator_of(job: Job) -> SavedModel | None:
    named, after = job.spec.get("simulator"), job.after_id
    if not (named or after):
        return None
    if saved := SavedModel.objects.filter(**{"pk": named} if named else {"job": after}).first():
        return saved
    raise InputError("Its simulator has been removed; ask for the training again.")
