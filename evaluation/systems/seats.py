"""Putting systems into a live chat's seat."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any, cast

from crowdchat.corpus.models import Image, Picture
from crowdchat.errors import InputError
from crowdchat.studies.partners import PARTNERS, Partner, Partners, RatedSeat, Reply, Written
from evaluation.models import SavedModel
from evaluation.systems.base import Spec
from evaluation.systems.choices import Choice, check_uploaded, name_clash, read_choice, require_models_extra
from evaluation.systems.leaks import seen_pictures
from evaluation.systems.registry import system_named
from evaluation.systems.resolving import Resolved, file_stamps, resolve
from evaluation.systems.samples import StandIn
from evaluation.systems.trained import FINDER

KEY = "chat.models"


class SystemPartners(Partners):
    def resolve(
        self,
        systems: Written,
        role: str,
        folder: Path,
        images: Sequence[Image],
        rated: Mapping[str, RatedSeat],
    ) -> list[Partner]:
        choices = _choices(systems)
        if clash := name_clash(choices):
            raise InputError(f"{KEY} {clash}.")
        require_models_extra(choices)
        return [_partner(resolve(each, folder), role, images, rated.get(each.label)) for each in choices]

    def check_upload(self, systems: Written) -> None:
        check_uploaded(_choices(systems), KEY)

    def for_rehearsal(self, systems: Written) -> Written:
        stand_in = f"{StandIn.__module__}:{StandIn.__name__}"
        return [
            written if choice.is_own_code else {"system": stand_in, "name": choice.label}
            for written, choice in zip(systems, _choices(systems), strict=True)
        ]

    def load(self, spec: Mapping[str, Any]) -> Reply:
        return system_named(spec["system"]).load_seat(cast(Spec, spec))


def _choices(systems: Written) -> list[Choice]:
    tables = [{"system": each} if isinstance(each, str) else each for each in systems]
    return [read_choice(str(each.get("system", each.get("model", ""))), each) for each in tables]


def _partner(chosen: Resolved, role: str, images: Sequence[Image], rated: RatedSeat | None) -> Partner:
    _check_seat(chosen, role)
    spec, gallery_stamp = chosen.spec, ""
    if role == FINDER:
        spec["gallery"] = images[0].dataset_id
        gallery_stamp = sha256(str(sorted(image.pk for image in images)).encode()).hexdigest()
    if rated:
        _keep_as_rated(chosen.choice, spec, rated)
    seen = set(chosen.saved.seen) if chosen.saved else set()
    pictures = Picture.objects.filter(pk__in=[image.picture_id for image in images] if seen else [])
    known = len(seen_pictures(set(pictures.values_list("sha256", flat=True)), seen))
    note = f"It was trained on {known:,} of these photos, which flatters it" if known else ""
    return Partner(chosen.choice.label, dict(spec), note, str(file_stamps(spec)) + gallery_stamp)


def _check_seat(chosen: Resolved, role: str) -> None:
    label, system, saved = chosen.choice.label, chosen.system, chosen.saved
    if chosen.choice.needs_training:
        if names := SavedModel.objects.filter(system=system.name).values_list("name", flat=True):
            raise InputError(
                f"{KEY}: {label} is a system; list one of its models: {', '.join(sorted(names))}."
            )
        raise InputError(
            f"{KEY}: {label} has to be trained first; run `crowdchat train {system.name}`, "
            "and list the name of the model that it saves."
        )
    if role not in (seats := system.seats(chosen.settings, saved.task if saved else "")):
        able = f"can be the {' or the '.join(seats)}, but not" if seats else "cannot be"
        raise InputError(f"{KEY}: {label} {able} the {role}; choose another seat or system.")
    if saved and chosen.decoding == "reranked" and "tuned" not in saved.card:
        raise InputError(
            f"{KEY}: {label} was trained without validation data, so it cannot rerank; leave that out."
        )


def _keep_as_rated(choice: Choice, spec: Spec, rated: RatedSeat) -> None:
    """Ratings are pooled by name, so a seat that has chatted must go on as the same system.

    While its entry in the study file is unchanged, it keeps its stored settings, whatever our defaults have
    become. Raises InputError if the entry now comes to another system.
    """
    without_key = {"api_key_env": None}  # it changes no output
    entries = [each.model_dump() | without_key for each in _choices(rated.systems)]
    if choice.model_dump() | without_key in entries:
        paths = {key: value for key, value in spec["settings"].items() if str(value).startswith("/")}
        # The same entry can lead elsewhere from a new folder.
        spec["settings"] = rated.spec["settings"] | paths
    if {**spec, **without_key} != rated.spec | without_key:
        raise InputError(
            f'{KEY}: "{choice.label}" has chatted under other settings, and its ratings would be mixed; '
            "give it a new name."
        )


PARTNERS.add(SystemPartners())
