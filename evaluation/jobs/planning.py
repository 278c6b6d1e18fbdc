"""From what a researcher asks for to queued jobs. What can be refused is refused before any work."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from crowdchat.corpus.dialogs.building import settle_dialogs
from crowdchat.corpus.forms import FEEDBACK
from crowdchat.corpus.models import Dataset
from crowdchat.corpus.queries import find_dataset, unknown_name
from crowdchat.errors import InputError
from evaluation.jobs.queue import submit_job
from evaluation.models import Job, SavedModel
from evaluation.systems.baselines.items import Item
from evaluation.systems.baselines.settings import (
    ANSWER,
    CAPTIONER,
    DEFAULT_VLM,
    OWN,
    SYSTEMS,
    WHEN_GENERATING,
    Kind,
    plural_of,
)
from evaluation.systems.choices import Choice, checked_settings, local_or_named
from evaluation.systems.datasets import (
    TrainingData,
    choose_training_data,
    fingerprint,
    read_items,
    read_search_items,
)
from evaluation.systems.leaks import seen_among
from evaluation.systems.saved import find_model

DEFAULT_DECODING = "beam"


@dataclass(frozen=True)
class Resolved:
    """A choice that has been checked."""

    choice: Choice
    system: str  # for the researcher's own, with its whole path
    kind: Kind
    settings: dict[str, Any]
    saved: SavedModel | None = None
    api_key_env: str | None = None  # apart from the settings, since it changes no output

    @property
    def access(self) -> dict[str, str]:
        """What a job's or a seat's spec needs to reach the endpoint."""
        return {"api_key_env": self.api_key_env} if self.api_key_env else {}

    @property
    def decoding(self) -> str:
        return (self.choice.decoding or DEFAULT_DECODING) if self.kind.decodings else ""

    def cannot_do(self, task: str) -> str:
        if self.saved and self.saved.task != task:
            return f'"{self.saved.name}" was trained for the {self.saved.task} task'
        if task not in self.kind.tasks:
            return f"{self.system} is for the {' or the '.join(self.kind.tasks)} task"
        if task == "response" and not self.kind.reads_text:
            return f"{self.system} sees only the image, so it writes questions alone"
        return ""

    def check_task(self, task: str) -> None:
        if why := self.cannot_do(task):
            raise InputError(f"{why}; choose another system or task.")


def resolve(choice: Choice, folder: Path) -> Resolved:
    """`folder` is where the choice's paths start."""
    kind, system, saved = choice.kind, choice.system, None
    if kind is None or (kind.is_trained and choice.model):
        saved = _saved_model(choice)
        kind, system = SYSTEMS[saved.system], saved.system
    settings = checked_settings(choice, kind, folder)
    if choice.decoding and choice.decoding not in kind.decodings:
        has = f"decodes by {' or '.join(kind.decodings)}" if kind.decodings else "has no decodings"
        raise InputError(f"{system} {has}; leave {choice.decoding} out.")
    if (choice.data or choice.validation) and (saved or not kind.is_trained):
        raise InputError(
            f"{choice.label} is not to be trained, so it takes no training data; leave that out."
        )
    if saved:
        if fixed := [key for key in choice.settings if key not in (*WHEN_GENERATING, "backbone")]:
            raise InputError(
                f'{fixed[0]} was fixed when "{saved.name}" was trained; train another model for it.'
            )
        settings = saved.card["settings"] | {key: settings[key] for key in choice.settings}
    elif kind is OWN:
        source, _, name = system.rpartition(":")
        if (folder / f"{source}.py").is_file():  # a worker cannot import from this folder
            source += ".py"
        system = (
            f"{local_or_named(source, folder, is_path=True)}:{name}" if source.endswith(".py") else system
        )
        settings |= {"model": choice.model} if choice.model else {}
    elif kind.family == "vlm":
        if settings["endpoint"] and not choice.model:
            raise InputError(f"{choice.label}: an endpoint needs the name of one of its models; set model.")
        local = not settings["endpoint"]
        settings["model"] = local_or_named(choice.model or DEFAULT_VLM, folder) if local else choice.model
        api_key_env = settings.pop("api_key_env")
        return Resolved(choice, system, kind, settings, api_key_env=api_key_env)
    return Resolved(choice, system, kind, settings, saved)


def _saved_model(choice: Choice) -> SavedModel:
    name = choice.model or choice.system
    names = list(SavedModel.objects.values_list("name", flat=True))
    if choice.kind is None and choice.system not in names and not choice.system.endswith(".safetensors"):
        raise unknown_name("system or saved model", choice.system, [*SYSTEMS, *names])
    saved = find_model(name)
    if choice.system not in (saved.name, saved.system):
        raise InputError(
            f'"{saved.name}" is a model of {saved.system}, not of {choice.system}; name another.'
        )
    return saved


def find_simulator(name: str, backbone: str) -> SavedModel:
    if (model := find_model(name)).system != CAPTIONER:
        raise InputError(f'"{name}" is a model of {model.system}; the simulator must be a {CAPTIONER}.')
    if (own := model.card["settings"]["backbone"]) != backbone:
        raise InputError(f'"{name}" has the backbone {own}, and the retriever {backbone}; use one for both.')
    return model


def refuse_if_seen(label: str, seen: Collection[str], items: Sequence[Item]) -> None:
    if names := seen_among(items, seen):
        raise InputError(
            f"{label}: its training data holds {len(names):,} of the images to be rated, such as {names[0]}; "
            "train it on other images, or rate other splits."
        )


def _settled_items(dataset: Dataset, task: str) -> list[Item]:
    if task == ANSWER:
        settle_dialogs(dataset)
    return read_items(dataset, task)


@dataclass
class Planner:
    again: bool = False  # start afresh what was finished or stopped
    started: list[Job] = field(default_factory=list)  # as against found running or done

    def __post_init__(self) -> None:
        self.items, self._training_data = cache(_settled_items), cache(self._choose_data)

    def features(self, dataset: Dataset, backbone: str) -> Job:
        spec = {"dataset": dataset.pk, "backbone": backbone}
        return self._submit("features", f"Features of {dataset.name} by {backbone}", spec, reuse=False)

    def training_data(self, system: Resolved, task: str, dataset: Dataset) -> TrainingData:
        return self._training_data(system.kind, task, dataset, system.choice.validation)

    def _choose_data(self, kind: Kind, task: str, dataset: Dataset, validation: str | None) -> TrainingData:
        other = find_dataset(validation) if validation else None
        tuning = (other.name, self.items(other, task)) if other else None
        return choose_training_data(kind, task, dataset.name, self.items(dataset, task), tuning)

    def training(self, system: Resolved, task: str, dataset: Dataset, name: str = "") -> Job:
        spec = {
            "system": system.system,
            "task": task,
            "dataset": dataset.pk,
            "validation": system.choice.validation and find_dataset(system.choice.validation).pk,
            "settings": system.settings,
            "name": name,
            "fingerprint": self.training_data(system, task, dataset).fingerprint,
        }
        simulating = None
        if "simulator" in system.settings:
            spec["simulator"], simulating = self._simulator(system, dataset)
        title = f"Train {system.system} for {plural_of(task)} on {dataset.name}"
        return self._submit("train", title, spec, simulating)

    def _simulator(self, system: Resolved, dataset: Dataset) -> tuple[int | None, Job | None]:
        """The captioner that is named, or the dataset's newest, or a job that trains one.

        With only plain captions there is none, and those are read out.
        """
        backbone = system.settings["backbone"]
        if name := system.settings["simulator"]:
            return find_simulator(name, backbone).pk, None
        if not any(item.shown for item in self.training_data(system, FEEDBACK, dataset).train):
            return None, None
        choice = Choice.model_validate(
            {"system": CAPTIONER, "backbone": backbone, "validation": system.choice.validation}
        )
        captioner = resolve(choice, Path())
        fitting = SavedModel.objects.filter(
            system=CAPTIONER,
            card__settings__backbone=backbone,
            card__data__fingerprint=self.training_data(captioner, FEEDBACK, dataset).fingerprint,
        )
        if newest := fitting.order_by("pk").last():
            # By its job where it has one, so that the request is the same before and after that has run.
            return (None, newest.job) if newest.job else (newest.pk, None)
        return None, self.training(captioner, FEEDBACK, dataset)

    def search(self, model: SavedModel, dataset: Dataset, simulator: str | None, how: dict[str, Any]) -> Job:
        """`how` has the split, rounds, sample and seed."""
        if SYSTEMS[model.system].family != "searcher":
            raise InputError(
                f'"{model.name}" is a model of {model.system}, which cannot search; name a retriever.'
            )
        items = [each for each in read_search_items(dataset) if each.split == how["split"] and each.picture]
        if len({item.picture for item in items}) < 2:
            raise InputError(
                f'"{dataset.name}" has fewer than two pictures in its {how["split"]} split; '
                f"import them with --images, run `crowdchat split {dataset.name}`, or choose another --split."
            )
        spec = how | {
            "model": model.pk,
            "dataset": dataset.pk,
            "fingerprint": fingerprint(items),
            "simulator": None,
        }
        if "simulator" in model.card["settings"]:
            if name := simulator or model.card["simulator"]:
                spec["simulator"] = find_simulator(name, model.card["settings"]["backbone"]).pk
            elif not any(item.references for item in items):
                raise InputError(
                    f'"{model.name}" learned from plain captions, and the {how["split"]} split of '
                    f'"{dataset.name}" has none; import some, or name a --simulator.'
                )
        return self._submit("search", f"Search {dataset.name} with {model.name}", spec)

    def generation(
        self,
        system: Resolved,
        task: str,
        dataset: Dataset,
        items: Sequence[Item],
        rated_in: str = "",
        ranker: str = "",
    ) -> Job:
        """With its training first, where it names no saved model. `rated_in` is the study that asks.

        With `ranker`, one of a dialog model's decoders, it ranks each item's options instead.
        """
        training = None
        if system.kind.family == "searcher":
            raise InputError(
                f"{system.choice.label} finds images, and writes nothing; give it to `crowdchat search`."
            )
        if system.kind.is_trained:
            trained_on = find_dataset(system.choice.data) if system.choice.data else dataset
            if system.saved:
                seen, is_tuned = frozenset(system.saved.seen), "tuned" in system.saved.card
            else:
                data = self.training_data(system, task, trained_on)
                seen, is_tuned = data.seen, bool(data.validation)
            if rated_in:
                refuse_if_seen(system.choice.label, seen, items)
            if system.decoding == "reranked" and not is_tuned:
                raise InputError(
                    f"{system.choice.label}: reranking is tuned on validation data, "
                    "and its training has none; give its dataset that split, or choose another decoding."
                )
            training = None if system.saved else self.training(system, task, trained_on)
        spec = {
            "system": system.system,
            "task": task,
            "dataset": dataset.pk,
            "settings": system.settings,
            "decoding": system.decoding,
            "model": system.saved and system.saved.pk,
            "must_be_unseen": bool(rated_in) and system.kind.is_trained,
            # A researcher's own weights can change unseen, so only one study goes on using what they wrote.
            "only_for": rated_in if system.kind is OWN else "",
            "items": [item.conversation_id for item in items],
            "fingerprint": fingerprint(items),
            **system.access,
        }
        if task in (ANSWER, FEEDBACK):
            spec |= {"rounds": [item.round for item in items], "ranker": ranker}
        verb = "Rank" if ranker else "Generate"
        title = f"{verb} {plural_of(task)} by {system.choice.label} for {dataset.name}"
        return self._submit("generate", title, spec, training, reuse=bool(rated_in) or system.kind is not OWN)

    def _submit(
        self, kind: str, title: str, spec: dict[str, Any], after: Job | None = None, *, reuse: bool = True
    ) -> Job:
        replacing = [] if reuse else [Job.State.DONE]
        if self.again:
            replacing = [Job.State.DONE, Job.State.FAILED, Job.State.CANCELLED]
        job, is_started = submit_job(
            kind, title, spec | {"files": file_stamps(spec)}, after, replacing=replacing
        )
        if is_started:
            self.started.append(job)
        return job


def file_stamps(spec: dict[str, Any]) -> list[list[int]]:
    """So that a job is a new one once a local file that it reads has changed."""
    values = [
        spec.get("system", "").rpartition(":")[0],
        spec.get("backbone"),
        *spec.get("settings", {}).values(),
    ]
    paths = [
        Path(value)
        for value in values
        if isinstance(value, str) and re.fullmatch(r"(/[^/\n]{1,200})+", value)
    ]
    files = [file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    return [[file.stat().st_size, file.stat().st_mtime_ns] for file in files if file.is_file()]
