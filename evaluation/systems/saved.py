"""Saved models: their rows, and their files in Django's storage."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage, storages
from django.db import transaction
from django.db.models import Q

from crowdchat.corpus.queries import unknown_name
from crowdchat.errors import InputError
from crowdchat.files import replacing
from crowdchat.runtime.db.backups import hold_off_backups
from crowdchat.studies.models import Study
from evaluation.models import Job, SavedModel
from evaluation.systems.baselines.settings import SYSTEMS
from lobby.models import ModelPartner

if TYPE_CHECKING:
    from evaluation.systems.baselines.model_file import ModelFile


def find_model(name: str) -> SavedModel:
    if model := SavedModel.objects.filter(name=name).first():
        return model
    if name.endswith(".safetensors"):
        raise InputError(
            f"{name} is a file; run `crowdchat model add {name}`, and give the name that it prints."
        )
    raise unknown_name("saved model", name, list(SavedModel.objects.values_list("name", flat=True)))


def describe_model(model: SavedModel) -> dict[str, Any]:
    return {**model.card, "name": model.name, "created_at": model.created_at.isoformat()}


def store_file(file: "ModelFile", folder: str) -> str:
    """Under a new name, which nothing refers to until the file is whole."""
    name = f"{folder}/{uuid.uuid4().hex}.safetensors"
    with _local_path(name) as (path, is_copy):
        path.parent.mkdir(parents=True, exist_ok=True)
        file.save(path)
        with path.open("rb") as written:
            if is_copy:
                default_storage.save(name, File(written))
            else:
                os.fsync(written.fileno())
    return name


def load_file(name: str) -> "ModelFile":
    from evaluation.systems.baselines.model_file import ModelFile

    with _local_path(name) as (path, is_copy):
        if is_copy:
            _copy_out(name, path)
        return ModelFile.load(path)


def register_model(file: "ModelFile", path: str, name: str, job: Job | None = None) -> SavedModel:
    """A name that is taken gets a number, so that no model is ever replaced."""
    card = file.card
    wanted = name or f"{card['data']['name']}-{card['system']}-{card['task']}"
    fields = {"system": card["system"], "task": card["task"], "card": card, "seen": file.texts["seen"]}
    for number in count(1):
        model, created = SavedModel.objects.get_or_create(
            name=wanted if number == 1 else f"{wanted}-{number}", defaults=fields | {"path": path, "job": job}
        )
        if created:
            break
    return model


def add_model(source: Path, name: str) -> SavedModel:
    from evaluation.systems.baselines.model_file import ModelFile

    file = ModelFile.load(source)
    if file.card.get("system") not in SYSTEMS:
        raise InputError(
            f"{source} holds no model of a system that this crowdchat knows; upgrade to open it."
        )
    same = SavedModel.objects.filter(name=name, card=file.card).first()
    return same or register_model(file, store_file(file, "models"), name)


def export_model(model: SavedModel, out: Path) -> None:
    _copy_out(model.path, out)


@transaction.atomic
def remove_model(model: SavedModel) -> None:
    """The candidates that it wrote are kept."""
    hold_off_backups()
    unfinished = Job.objects.filter(state__in=Job.UNFINISHED)
    if user := unfinished.filter(
        Q(spec__model=model.pk) | Q(spec__simulator=model.pk) | Q(after__model=model)
    ).first():
        raise InputError(f'Job {user.pk} needs "{model.name}"; wait for it, or cancel it.')
    for study in Study.objects.exclude(state=Study.State.CLOSED).exclude(candidate_set=None):
        if any(
            model.name in (each["system"], each["model"])
            for each in study.version.values["candidates"]["systems"]
        ):
            raise InputError(
                f'The study "{study.name}" names "{model.name}"; change or close that study first.'
            )
    for seated in ModelPartner.objects.filter(spec__model=model.pk, offered=True).select_related("study"):
        if seated.study.state != Study.State.CLOSED:
            raise InputError(
                f'"{model.name}" has a seat in "{seated.study.name}"; change or close that study first.'
            )
    Job.objects.filter(model=model).update(key="")  # so that asking for it again trains it again
    model.delete()
    transaction.on_commit(lambda: default_storage.delete(model.path))


def _copy_out(name: str, out: Path) -> None:
    if not default_storage.exists(name):
        raise InputError(f"{name} is missing from the storage; restore it, or train again.")
    with default_storage.open(name) as stored, replacing(out) as copy:
        shutil.copyfileobj(stored, copy)


@contextmanager
def _local_path(name: str) -> Iterator[tuple[Path, bool]]:
    """safetensors works on paths, so a bucket's file passes through a copy."""
    if isinstance(storages["default"], FileSystemStorage):
        yield Path(default_storage.path(name)), False
    else:
        with tempfile.TemporaryDirectory(prefix="crowdchat-model-") as folder:
            yield Path(folder, "model.safetensors"), True
