"""A dataset as items for the systems, and as their training data."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256

from crowdchat.corpus.dialogs.reading import read_dialogs
from crowdchat.corpus.forms import FEEDBACK
from crowdchat.corpus.images.sources import URL
from crowdchat.corpus.items import Opening, extra_references, group_items, read_openings
from crowdchat.corpus.models import Dataset
from crowdchat.corpus.pairs import read_pairs
from crowdchat.corpus.text import one_line
from crowdchat.errors import InputError
from evaluation.systems.baselines.items import Item
from evaluation.systems.baselines.settings import ANSWER, Kind
from evaluation.systems.leaks import marks_of, seen_items

MOST_VALIDATION_ITEMS = 2000
FEWEST_IMAGES_TO_HOLD_OUT = 50
HELD_OUT_ONE_IN = 10


def items_by_conversation(
    dataset: Dataset, task: str, openings: Sequence[Opening] | None = None
) -> dict[int, Item]:
    """An item is listed under every conversation that holds one of its references."""
    if task == FEEDBACK:
        return {pk: item for (pk, round), item in _pair_items(dataset).items() if not round}
    extra, found = extra_references(dataset, task), dict[int, Item]()
    images = {
        pk: (picture or "", image_origin(dataset, source))
        for pk, picture, source in dataset.images.values_list("pk", "picture__sha256", "source").iterator()
    }
    for group in group_items(read_openings(dataset) if openings is None else openings, task).values():
        first, more = group[0], (text for each in group for text in extra.get(each.conversation_id, ()))
        item = Item(
            first.conversation_id,
            first.public_id,
            first.image_name,
            *images[first.image_id],
            first.split,
            *first.key(task)[1:],
            references=(*(each.reference(task) for each in group), *more),
        )
        found |= {each.conversation_id: item for each in group}
    return found


def round_items(dataset: Dataset) -> Iterator[Item]:
    """Each round between people that has an answer or options."""
    for dialog in read_dialogs(dataset.usable_dialogs().filter(system="")):
        its, image = dialog.conversation, dialog.conversation.image
        about = (
            image.name,
            image.picture.sha256 if image.picture else "",
            image_origin(dataset, image.source),
        )
        for n in dialog.rounds:
            offer, answer = dialog.offers.get(n), one_line(dialog.answer(n))
            if offer or answer:
                yield Item(
                    its.pk,
                    f"{its.public_id}:{n}",
                    *about,
                    image.split,
                    its.caption,
                    one_line(dialog.question(n)),
                    (answer,) if answer else (),
                    n,
                    dialog.history(n),
                    offer.options if offer else (),
                    offer.truth if offer else None,
                )


def gallery_items(dataset: Dataset) -> dict[int, Item]:
    """By id: each image as a target about which nothing has been said."""
    images = dataset.images.exclude(source="").order_by("pk")
    return {
        pk: Item(
            0, source, name, picture or "", image_origin(dataset, source), split, "", "", (), tags=tuple(tags)
        )
        for pk, name, picture, source, split, tags in images.values_list(
            "pk", "name", "picture__sha256", "source", "split", "tags"
        ).iterator()
    }


def _pair_items(dataset: Dataset) -> dict[tuple[int, int], Item]:
    """By conversation and round. A pair that would show training a held-out image is in no split."""
    images, found = gallery_items(dataset), dict[tuple[int, int], Item]()
    pairs = read_pairs(dataset, with_searches=True)
    groups = defaultdict(list)
    for pair in pairs:
        groups[pair.key(FEEDBACK), pair.round and pair.conversation_id].append(pair)
    for first, *others in groups.values():
        target, shown = images[first.image_id], images.get(first.shown_id or 0)
        leaks = target.split == "train" and shown and shown.split not in ("train", "")
        item = replace(
            target,
            conversation_id=first.conversation_id,
            id=f"{first.public_id}:{first.round}" if first.round else first.public_id,
            picture=target.picture if first.has_picture else "",
            split="" if leaks else target.split,
            references=tuple(text for pair in (first, *others) for text in pair.captions),
            round=first.round,
            shown=shown.picture if shown else "",
        )
        found |= {(pair.conversation_id, pair.round): item for pair in (first, *others)}
    return found


def items_by_key(dataset: Dataset, task: str) -> dict[tuple[int, int], Item]:
    """By conversation and round, which is 0 in the paper's tasks."""
    if task == ANSWER:
        return {item.key: item for item in round_items(dataset)}
    if task == FEEDBACK:
        return _pair_items(dataset)
    return {(pk, 0): item for pk, item in items_by_conversation(dataset, task).items()}


def read_items(dataset: Dataset, task: str) -> list[Item]:
    if task == ANSWER:
        return list(round_items(dataset))
    if task == FEEDBACK:
        captioned = [item for key, item in _pair_items(dataset).items() if key == item.key]
        return [*captioned, *gallery_items(dataset).values()] if captioned else []
    return [item for pk, item in items_by_conversation(dataset, task).items() if pk == item.conversation_id]


def read_search_items(dataset: Dataset) -> list[Item]:
    """Every image, and then its plain captions."""
    described = (item for item in read_items(dataset, FEEDBACK) if item.references and not item.shown)
    return [*gallery_items(dataset).values(), *described]


def image_origin(dataset: Dataset, source: str) -> str:
    return URL.sub("//", source, count=1) if URL.match(source) else f"{dataset.name}:{source}"


def fingerprint(*parts: Iterable[Item]) -> str:
    digest = sha256()
    for items in parts:
        for item in items:
            digest.update(json.dumps([item.image_key, item.context, item.question, item.references]).encode())
            digest.update(json.dumps([item.history, *item.options]).encode() if item.round else b"")
            digest.update(json.dumps([item.shown, item.tags]).encode() if item.shown or item.tags else b"")
        digest.update(b"\n")
    return digest.hexdigest()


def shuffled(items: Iterable[Item], seed: int = 0) -> list[Item]:
    return sorted(items, key=lambda item: sha256(f"{seed}:{item.id}".encode()).digest())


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
    kind: Kind, task: str, name: str, items: Sequence[Item], other: tuple[str, Sequence[Item]] | None
) -> TrainingData:
    """`other` is a dataset whose validation split replaces this one's."""
    # A searcher also learns from images that nobody wrote about, since its simulator will.
    wanted = [item for item in items if item.references or kind.family == "searcher"]
    in_split = [item for item in wanted if item.split == "train"]
    if not items:
        raise InputError(f'"{name}" has nothing for the {task} task; choose another task or dataset.')
    if not any(item.references for item in in_split):
        again = " --again" * any(item.split for item in items)
        raise InputError(
            f'"{name}" has no train split for the {task} task; make one with '
            f"`crowdchat split {name} --train 0.8{again}`, or train on another dataset."
        )
    train = [item for item in in_split if item.picture or not kind.sees_image]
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
        and (item.references or kind.family == "searcher")
        and (item.picture or not kind.sees_image)
    ]
    leaked = {item.image_key for item in seen_items(validation, seen)}
    validation = [item for item in validation if item.image_key not in leaked]
    validated_on = f'the validation split of "{source}"'
    if other and not validation:
        raise InputError(
            f'"{source}" has no usable validation split for the {task} task; split it, or name another.'
        )
    if not validation and kind.family == "retriever":  # it never retrieves from an item's own picture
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
