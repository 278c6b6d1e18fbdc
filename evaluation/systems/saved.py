"""Finding, adding, exporting and removing saved models."""

from itertools import count
from pathlib import Path

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Q

from crowdchat.corpus.queries import unknown_name
from crowdchat.corpus.text import NAME
from crowdchat.errors import InputError
from crowdchat.runtime.db.backups import hold_off_backups
from crowdchat.studies.models import Study
from crowdchat.studies.settings import name_from
from evaluation.models import Job, SavedModel
from evaluation.systems.baselines.model_file import ModelFile
from evaluation.systems.choices import INSTALL_THE_EXTRA, has_models_extra, read_choice
from evaluation.systems.registry import SYSTEMS
from evaluation.systems.storage import copy_out, store_file
from lobby.models import ModelPartner


def find_model(name: str) -> SavedModel:
    if model := SavedModel.objects.filter(name=name).first():
        return model
    if name.endswith(".safetensors"):
        raise InputError(
            f"{name} is a file; run `crowdchat model add {name}`, and give the name that it prints."
        )
    raise unknown_name("saved model", name, list(SavedModel.objects.values_list("name", flat=True)))


def check_model_name(name: str) -> None:
    if name and (not NAME.fullmatch(name) or read_choice(name).definition):
        raise InputError(
            f'"{name}" cannot name a model; use up to 64 letters, digits, - or _, and no system\'s name.'
        )


def register_model(file: ModelFile, path: str, name: str, job: Job | None = None) -> SavedModel:
    """Add the model's row. A name that is taken gets a number, so that no model is ever replaced."""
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


def add_model(source: Path, name: str = "") -> SavedModel:
    """Add a model that another home exported. Without a name, it is named after its file."""
    check_model_name(name)
    name = name or name_from(source.stem)
    if read_choice(name).definition:  # a system's name would never lead to it
        name += "-model"
    if not has_models_extra():
        raise InputError(INSTALL_THE_EXTRA)
    file = ModelFile.load(source)
    if file.card.get("system") not in SYSTEMS:
        raise InputError(
            f"{source} holds no model of a system that this crowdchat knows; upgrade to open it."
        )
    same = SavedModel.objects.filter(name=name, card=file.card).first()
    return same or register_model(file, store_file(file, "models"), name)


def export_model(model: SavedModel, out: Path) -> None:
    copy_out(model.path, out)


@transaction.atomic
def remove_model(model: SavedModel) -> None:
    """Delete a model that no job or study needs. The candidates that it wrote are kept."""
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
