"""A system as a researcher names it, on the command line or in a study file, and its settings."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from crowdchat.errors import InputError
from crowdchat.sections import Line
from crowdchat.studies.validation_errors import explain
from evaluation.systems.baselines.settings import (
    BACKBONES,
    DECODINGS,
    DEFAULT_BACKBONE,
    DEFAULT_VLM,
    OWN,
    SYSTEMS,
    Kind,
    backbone_named,
)

MODELS_EXTRA = ("torch", "transformers", "safetensors", "gensim", "textblob")
INSTALL_THE_EXTRA = (
    "Running models needs the `models` extra; in crowdchat's folder run `make install`, "
    'or `pip install ".[models]"`.'
)
_SHARED_FIELDS = {kind.family: ("validation",) for kind in SYSTEMS.values() if kind.is_trained}
_SHARED_FIELDS["vlm"] = ("model",)


def has_models_extra() -> bool:
    return all(map(find_spec, MODELS_EXTRA))


class Choice(BaseModel):
    """Any further keys are the system's settings."""

    model_config = ConfigDict(extra="allow", frozen=True)

    system: Line  # one of ours, a saved model, or FILE.py:CLASS
    name: Line | None = None  # in tables
    decoding: Literal["greedy", "beam", "reranked"] | None = None
    model: Line | None = None  # a saved model; for vlm, the chat model
    data: Line | None = None  # to train on
    validation: Line | None = None

    @model_validator(mode="before")
    @classmethod
    def _as_people_write_it(cls, given: Any) -> Any:
        given = {"system": given} if isinstance(given, str) else given
        if not isinstance(given, dict) or not isinstance(
            system := given.get("system", given.get("model")), str
        ):
            return given
        first, _, last = system.strip().rpartition(":")
        if last.lower() in DECODINGS and first:
            if given.get("decoding") not in (None, last.lower()):
                raise ValueError("names two decodings; keep one")
            system, given = first, given | {"decoding": last.lower()}
        elif _plain(first) in SYSTEMS:
            raise ValueError(f'ends in "{last}", which is no decoding; choose {", ".join(DECODINGS)}')
        return given | {"system": _plain(system) if _plain(system) in SYSTEMS else system}

    @property
    def kind(self) -> Kind | None:
        """None for a saved model's name, which only the database knows."""
        return OWN if ":" in self.system else SYSTEMS.get(self.system)

    @property
    def label(self) -> str:
        return self.name or self.system.rpartition(":")[2] + (f":{self.decoding}" if self.decoding else "")

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    @property
    def needs_models_extra(self) -> bool:
        return self.kind is not OWN and not self.settings.get("endpoint")


def _plain(system: str) -> str:
    """The paper writes V&T.BOW-Gen."""
    return re.sub(r"[._\s]", "-", system.strip().lower().replace("&", ""))


def read_choice(system: str, settings: Mapping[str, Any], flags: Mapping[str, Any]) -> Choice:
    given = {key: value for key, value in flags.items() if value is not None}
    try:
        return Choice.model_validate({**settings, **given, "system": system})
    except ValidationError as invalid:
        raise InputError(f'"{system}": {explain(invalid, Choice).strip()}.') from None


def share_settings(choices: Sequence[Choice], shared: Mapping[str, Any]) -> list[Choice]:
    """A shared setting goes to every system that has it, and else to the researcher's own."""

    def takes(choice: Choice, key: str) -> bool:
        kind = choice.kind
        if kind is None or (kind.is_trained and choice.model):
            return False
        return key in (*kind.settings.model_fields, *_SHARED_FIELDS.get(kind.family, ()))

    additions: list[dict[str, Any]] = [{} for _ in choices]
    for key, value in shared.items():
        takers = [place for place, choice in enumerate(choices) if takes(choice, key)]
        takers = takers or [place for place, choice in enumerate(choices) if choice.kind is OWN]
        if not takers:
            known = {
                name
                for each in choices
                if each.kind
                for name in each.kind.settings.model_fields
                if takes(each, name)
            }
            close = get_close_matches(key, known, n=1)
            remedy = f'you may mean "{close[0]}"' if close else "remove it, or give it to one system alone"
            raise InputError(f"{key} is a setting of none of these systems, saved models apart; {remedy}.")
        for place in takers:
            additions[place][key] = value
    return [
        read_choice(choice.system, more, choice.model_dump())
        for choice, more in zip(choices, additions, strict=True)
    ]


def check_uploaded(choices: Sequence[Choice], key: str) -> None:
    """Code would run on the server, and an endpoint would be sent its key."""
    from crowdchat.studies.studyfile import check_inside_folder  # commands import this module before Django

    for choice in choices:
        settings, remedy = choice.settings, "create this study with `crowdchat study create`"
        if choice.kind is OWN or settings.get("endpoint"):
            raise InputError(f"{choice.label}: the console takes no code and no endpoint; {remedy}.")
        chat_model = choice.model if choice.system == "vlm" else None
        backbone = backbone_named(str(settings.get("backbone", DEFAULT_BACKBONE)))
        if backbone not in BACKBONES.values() or chat_model not in (None, DEFAULT_VLM):
            raise InputError(f"{choice.label}: the console takes only the built-in weights; {remedy}.")
        check_inside_folder(f"{key}.word2vec", str(settings.get("word2vec", "")))


def checked_settings(choice: Choice, kind: Kind, folder: Path) -> dict[str, Any]:
    """With every default filled in, and paths made absolute."""
    if kind is OWN:
        return choice.settings
    try:
        settings = kind.settings.model_validate(choice.settings).model_dump(mode="json")
    except ValidationError as invalid:
        raise InputError(f"{choice.label}: {explain(invalid, kind.settings)}.") from None
    for key in ("backbone", "word2vec"):
        if settings.get(key):
            settings[key] = local_or_named(settings[key], folder, is_path=key == "word2vec")
    return settings


def local_or_named(written: str, folder: Path, *, is_path: bool = False) -> str:
    """A path that exists, or else a name on the Hugging Face hub."""
    if (path := folder / Path(written).expanduser()).exists():
        return str(path.resolve())
    if (
        is_path
        or not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", written)
        or path.suffix in (".pth", ".safetensors")
    ):
        raise InputError(f"{path} does not exist; correct the path.")
    return written
