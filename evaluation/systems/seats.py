"""Systems in a live chat's seat: which seats each can fill, and how each is asked for its turn."""

import threading
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from django.conf import settings as django_settings
from numpy.typing import NDArray
from PIL.Image import Image as Photo

from annotation.kinds.rating import CONTROL, GOLD, HUMAN
from crowdchat.corpus.forms import DIALOG_ROLES, SEARCH_ROLES
from crowdchat.corpus.images.stored import open_picture
from crowdchat.corpus.models import Image, Picture
from crowdchat.corpus.outputs import Output
from crowdchat.errors import InputError
from crowdchat.studies.partners import Guess, Partner, Partners, Reply, TurnRequest, Written
from evaluation.jobs.loading import load_chat_model, load_trained
from evaluation.jobs.planning import Resolved, file_stamps, resolve
from evaluation.models import SavedModel
from evaluation.systems.baselines.items import Item
from evaluation.systems.baselines.monitor import Monitor
from evaluation.systems.baselines.own import load_own_system, own_class, own_output
from evaluation.systems.baselines.prompts import chat_messages
from evaluation.systems.baselines.settings import ANSWER, OWN
from evaluation.systems.choices import (
    INSTALL_THE_EXTRA,
    Choice,
    check_uploaded,
    has_models_extra,
    read_choice,
)
from evaluation.systems.leaks import seen_pictures
from lobby.protocols import PROTOCOLS

KEY = "chat.models"
QUESTIONER, ANSWERER = DIALOG_ROLES
SEEKER, FINDER = SEARCH_ROLES
EVERY_ROLE = tuple(role for protocol in PROTOCOLS.values() for role in protocol.roles)
_loading = threading.Lock()  # transformers changes global state while it loads a model


@dataclass(frozen=True)
class Chat:
    """What a researcher's own system is given for each turn."""

    role: str
    caption: str
    turns: tuple[str, ...]  # all so far, both sides in order
    prompt: str  # what a worker in this seat would be asked to do
    image: Photo | None  # None for a seat that may not see it
    shown: tuple[Photo, ...] = ()  # in a search: the first image, and then each of the finder's
    gallery: tuple[str, ...] = ()  # for a finder: each image's path in the study's images


class StandIn:
    """In a rehearsal, in place of a system that the throwaway home lacks, or that would cost money."""

    seats = EVERY_ROLE

    def reply(self, chat: Chat) -> str | list[float]:
        if chat.role == FINDER:
            chance = Random(str(chat.turns))
            return [chance.random() for _ in chat.gallery]
        return f"Is this the stand-in's line {len(chat.turns) + 1}?"


class SystemPartners(Partners):
    def resolve(self, systems: Written, role: str, folder: Path, images: Sequence[Image]) -> list[Partner]:
        choices = _choices(systems)
        names = Counter(name.casefold() for name in (HUMAN, CONTROL, GOLD, *(each.label for each in choices)))
        for name in (name for name, uses in names.items() if uses > 1):
            raise InputError(
                f'{KEY} uses the name "{name}", which is taken; give that system a name of its own.'
            )
        is_local = django_settings.CROWDCHAT_RUN_JOBS and any(each.needs_models_extra for each in choices)
        if is_local and not has_models_extra():
            raise InputError(INSTALL_THE_EXTRA)
        return [_partner(resolve(choice, folder), role, images) for choice in choices]

    def check_upload(self, systems: Written) -> None:
        check_uploaded(_choices(systems), KEY)

    def for_rehearsal(self, systems: Written) -> Written:
        return [
            written if choice.kind is OWN else {"system": f"{__name__}:StandIn", "name": choice.label}
            for written, choice in zip(systems, _choices(systems), strict=True)
        ]

    def is_same_system(self, before: dict[str, Any], now: dict[str, Any]) -> bool:
        return before | {"api_key_env": None} == now | {"api_key_env": None}

    def load(self, spec: dict[str, Any]) -> Reply:
        if not spec["model"] and spec["system"] != "vlm":
            return _own(spec)
        if "gallery" in spec:
            return _retriever(spec)
        with nullcontext() if spec["settings"].get("endpoint") else _loading:
            return _trained(spec) if spec["model"] else _chat_model(spec)


def seats_of(system: Resolved) -> Sequence[str]:
    if system.kind is OWN:
        try:
            seats = getattr(own_class(system.system, system.settings, "reply"), "seats", None)
        except InputError:
            raise
        except Exception as error:  # it is the researcher's code
            raise InputError(f"{system.system} cannot be imported ({error}); correct it.") from error
        if not seats:
            raise InputError(
                f'{system.choice.label} declares no seats; give its class, say, seats = ["{ANSWERER}"].'
            )
        return [seats] if isinstance(seats, str) else list(seats)
    if system.saved is None:
        return [role for role in EVERY_ROLE if role not in SEARCH_ROLES]
    if system.kind.family == "captioner":
        return (SEEKER,)
    if system.kind.family == "searcher":
        if system.kind.reads_text == "attributes":
            raise InputError(
                f"{KEY}: {system.choice.label} cannot read free text; choose a search-retriever."
            )
        return (FINDER,)
    if system.saved.task == "question":
        return ("responder",) if system.kind.sees_image else ("responder", QUESTIONER)
    return (ANSWERER,)


def _choices(systems: Written) -> list[Choice]:
    tables = [{"system": each} if isinstance(each, str) else each for each in systems]
    return [read_choice(str(each.get("system", each.get("model", ""))), each, {}) for each in tables]


def _partner(system: Resolved, role: str, images: Sequence[Image]) -> Partner:
    label, saved = system.choice.label, system.saved
    if system.kind.is_trained and not saved:
        if names := SavedModel.objects.filter(system=system.system).values_list("name", flat=True):
            raise InputError(
                f"{KEY}: {label} is a system; list one of its models: {', '.join(sorted(names))}."
            )
        raise InputError(
            f"{KEY}: {label} has to be trained first; run `crowdchat train {system.system}`, "
            "and list the name of the model that it saves."
        )
    if role not in (seats := seats_of(system)):
        raise InputError(
            f"{KEY}: {label} can be the {' or the '.join(seats)}, but not the {role}; "
            "choose another seat or system."
        )
    if saved and system.decoding == "reranked" and "tuned" not in saved.card:
        raise InputError(
            f"{KEY}: {label} was trained without validation data, so it cannot rerank; leave that out."
        )
    seen = set(saved.seen) if saved else set()
    pictures = Picture.objects.filter(pk__in=[image.picture_id for image in images] if seen else [])
    known = len(seen_pictures(set(pictures.values_list("sha256", flat=True)), seen))
    spec = {
        "system": system.system,
        "settings": system.settings,
        "decoding": system.decoding,
        "model": saved and saved.pk,
        **system.access,
    }
    stamp = str(file_stamps(spec))
    if role == FINDER:
        spec["gallery"] = images[0].dataset_id
        stamp += sha256(str(sorted(image.pk for image in images)).encode()).hexdigest()
    note = f"It was trained on {known:,} of these photos, which flatters it" if known else ""
    return Partner(label, spec, note, stamp)


def _photo(cue: TurnRequest) -> Photo | None:
    return open_picture(Picture(sha256=cue.picture).path) if cue.picture else None


def _trained(spec: dict[str, Any]) -> Reply:
    saved = SavedModel.objects.get(pk=spec["model"])
    trained = load_trained(saved, spec["settings"])
    if trained.cache:
        assert trained.cache.network  # loaded now, so that the first reply need not wait for it

    def reply(cue: TurnRequest) -> Output:
        last = cue.turns[-1] if cue.turns else ""
        if saved.task == "question":
            context, question = " ".join(filter(None, [cue.caption, last])), ""
        else:
            context, question = cue.caption, last
        history = cue.turns[:-1] if saved.task == ANSWER else ()
        shown = cue.shown[-1] if cue.shown else ""
        item = Item(0, "", "", cue.picture, "", "", context, question, (), history=history, shown=shown)
        if trained.cache:
            trained.cache.fill(item.pictures, Monitor())
        return trained.write([item], spec["decoding"])[0]

    return reply


def _gallery(spec: dict[str, Any]) -> tuple[NDArray[np.int64], tuple[str, ...], tuple[str, ...]]:
    """The ids, paths and pictures of the images that a finder chooses from."""
    images = Image.objects.filter(dataset=spec["gallery"], gallery_item__offered=True).order_by("pk")
    ids, sources, pictures = zip(*images.values_list("pk", "source", "picture__sha256"), strict=True)
    return np.array(ids), sources, pictures


def _retriever(spec: dict[str, Any]) -> Reply:
    """The whole gallery is embedded now, so that a round costs little more than one product with it."""
    import torch

    from evaluation.systems.baselines.searcher import LiveFinder

    ids, _, pictures = _gallery(spec)
    with _loading:
        trained = load_trained(SavedModel.objects.get(pk=spec["model"]), spec["settings"])
        cache = trained.cache
        assert cache and cache.network

    @torch.no_grad()
    def embed(wanted: Sequence[str]) -> "torch.Tensor":
        cache.fill(wanted, Monitor())
        examples = cache.examples([Item(0, "", "", each, "", "", "", "", ()) for each in wanted])
        vectors: torch.Tensor = trained.model.embed(examples.features)[examples.rows]
        return vectors

    def vector_of(picture: str) -> "torch.Tensor":
        """One may have left the gallery since it was shown."""
        return finder.columns[:, places[picture]] if picture in places else embed([picture])[0]

    places = {picture: place for place, picture in enumerate(pictures)}
    finder = LiveFinder(trained.model, embed(pictures), vector_of)
    return lambda cue: Guess(ids, finder.scores(cue.shown, cue.turns[::2]).cpu().numpy())


def _chat_model(spec: dict[str, Any]) -> Reply:
    model = load_chat_model(spec)
    one_at_a_time = threading.Lock()

    def reply(cue: TurnRequest) -> Any:
        deadline = time.monotonic() + cue.seconds
        messages = chat_messages(model.settings, cue.caption, cue.prompt, cue.turns, _photo(cue))
        if model.settings.endpoint:
            return model.answer(messages)
        with one_at_a_time:  # so a reply that is too late stops, or it would make the next ones late
            return model.answer(messages, deadline - time.monotonic())

    return reply


def _own(spec: dict[str, Any]) -> Reply:
    system = load_own_system(spec["system"], spec["settings"], "reply")
    ids, gallery, _ = _gallery(spec) if "gallery" in spec else (np.empty(0, np.int64), (), ())

    def reply(cue: TurnRequest) -> Output | Guess:
        shown = tuple(open_picture(Picture(sha256=each).path) for each in cue.shown)
        text = system.reply(Chat(cue.role, cue.caption, cue.turns, cue.prompt, _photo(cue), shown, gallery))
        if cue.role == FINDER:
            if not isinstance(text, str):
                return Guess(ids, text)
            if text not in gallery:
                raise InputError(
                    f"reply() returned {text[:80]!r}; return one of chat.gallery, or a score for each."
                )
            return Guess(ids[[gallery.index(text)]], [0], is_ranking=False)
        return own_output(text, "reply")

    return reply
