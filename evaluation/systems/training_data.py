"""Choosing the items that a system is trained and tuned on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from crowdchat.errors import InputError
from evaluation.systems.base import System
from evaluation.systems.baselines.items import Item
from evaluation.systems.datasets import fingerprint, shuffled
from evaluation.systems.leaks import marks_of, seen_items

MOST_VALIDATION_ITEMS = 2000
FEWEST_IMAGES_TO_HOLD_OUT = 50
HELD_OUT_ONE_IN = 10


@dataclass(frozen=True)
class TrainingData:
    train: Sequence[Item]
    validation: Sequence[Item]
    validated_on: str  # for people to read
    without_picture: int
    seen: frozenset[str]

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.train, self.validation)


def choose_training_data(
    system: System, task: str, name: str, items: Sequence[Item], other: tuple[str, Sequence[Item]] | None
) -> TrainingData:
    """`other` is a dataset whose validation split replaces this one's."""
    # A searcher also learns from images that nobody wrote about, since its simulator will.
    wanted = [item for item in items if item.references or system.can_search]
    in_split = [item for item in wanted if item.split == "train"]
    if not items:
        raise InputError(f'"{name}" has nothing for the {task} task; choose another task or dataset.')
    if not any(item.references for item in in_split):
        again = " --again" * any(item.split for item in items)
        raise InputError(
            f'"{name}" has no train split for the {task} task; make one with '
            f"`crowdchat split {name} --train 0.8{again}`, or train on another dataset."
        )
    train = [item for item in in_split if item.picture or not system.sees_image]
    if not any(item.references for item in train):
        raise InputError(f'No training image of "{name}" has a picture; import it again with --images.')
    without_picture = len(in_split) - len(train)
    seen = frozenset(
        mark for item in train for mark in marks_of(item.picture, item.origin) | marks_of(item.shown, "")
    )
    source, pool = other or (name, items)
    validation = [
        item
        for item in pool
        if item.split == "validation"
        and (item.references or system.can_search)
        and (item.picture or not system.sees_image)
    ]
    leaked = {item.image_key for item in seen_items(validation, seen)}
    validation = [item for item in validation if item.image_key not in leaked]
    validated_on = f'the validation split of "{source}"'
    if other and not validation:
        raise InputError(
            f'"{source}" has no usable validation split for the {task} task; split it, or name another.'
        )
    if not validation and system.retrieves:  # it never retrieves from an item's own picture
        validation, validated_on = train, "its training items, each left out in turn"
    elif not validation:
        train, validation = _hold_out(train)
        validated_on = "images held out from training" if validation else ""
    return TrainingData(
        train, shuffled(validation)[:MOST_VALIDATION_ITEMS], validated_on, without_picture, seen
    )


def _hold_out(items: list[Item]) -> tuple[list[Item], list[Item]]:
    images = list(dict.fromkeys(item.image_key for item in shuffled(items)))
    if len(images) < FEWEST_IMAGES_TO_HOLD_OUT:
        return items, []
    held = set(images[: min(len(images) // HELD_OUT_ONE_IN, MOST_VALIDATION_ITEMS)])
    return [i for i in items if i.image_key not in held], [i for i in items if i.image_key in held]
