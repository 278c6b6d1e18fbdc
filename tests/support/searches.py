"""A world of plain colours to search in. All its feedback is model-written."""

import io
import uuid
from itertools import product
from random import Random

import numpy as np
from PIL import Image

from evaluation.systems.baselines.items import Examples, Item
from lobby.actions.showing import show_image, shown_so_far
from lobby.frames import ShowFrame
from tests.support import world
from tests.support.dialogs import write_json
from tests.support.processes import run_json

CHANNELS, LEVELS = ("red", "green", "blue"), {"no": 25, "some": 128, "full": 230}
MIXES = list(product(LEVELS, repeat=3))
SMALL = {"hidden_size": 32, "batch_size": 27, "learning_rate": 0.01, "dropout": 0}


def difference(target, shown, chance=None):
    """One channel: the first that differs, or any."""
    named = [
        f"{own} {channel}"
        for own, other, channel in zip(target, shown, CHANNELS, strict=True)
        if own != other
    ]
    return (chance.choice(named) if chance else named[0]) if named else "the same"


def swatch(mix, seed):
    """The seed makes it another picture, and leaves it looking the same."""
    picture, data = Image.new("RGB", (40, 30), tuple(LEVELS[level] for level in mix)), io.BytesIO()
    picture.putpixel((0, 0), tuple(Random(seed).randbytes(3)))
    picture.save(data, "PNG")
    return data.getvalue()


def swatches(folder, seed):
    return world.write_files(folder, {f"{'-'.join(mix)}.png": swatch(mix, seed) for mix in MIXES})


def colour_examples(seed, pairs=12, copies=1):
    """The features are the colour itself. Without pairs, each image has a plain caption for each channel."""
    chance, items = Random(seed), []
    mixes = {f"{seed}-{copy}-{'-'.join(mix)}": mix for copy in range(copies) for mix in MIXES}
    for name, mix in mixes.items():
        tags = tuple(map(" ".join, zip(mix, CHANNELS, strict=True)))
        items.append(Item(0, name, name, name, "", "", "", "", () if pairs else tags, tags=tags))
        for other in chance.sample([each for each in mixes if mixes[each] != mix], pairs):
            items.append(
                Item(
                    0, name, name, name, "", "", "", "", (difference(mix, mixes[other], chance),), shown=other
                )
            )
    places = {name: place for place, name in enumerate(mixes)}
    features = [[LEVELS[level] + chance.gauss(0, 2) for level in mix] for mix in mixes.values()]
    return Examples(
        items, np.array(features, np.float16), np.array([places[i.picture] for i in items]), places
    )


def colour_dataset(folder):
    """Every mix once in each split, as `SPLIT/no-some-full.png`."""
    name, chance, rows = f"d{uuid.uuid4().hex[:8]}", Random(0), []
    for split, pairs in {"train": 26, "validation": 2, "test": 1}.items():
        swatches(folder / "photos" / split, split)
        rows += [
            {"target": f"{split}/{'-'.join(mix)}.png", "candidate": f"{split}/{'-'.join(other)}.png"}
            | {"captions": [difference(mix, other)], "split": split}
            for mix in MIXES
            for other in chance.sample([each for each in MIXES if each != mix], pairs)
        ]
    run_json("import", name, write_json(folder / "pairs.json", rows), "--images", folder / "photos")
    return name


def write_colour_backbone(folder):
    """With random weights. A transformer's layer norm would lose how bright a colour is."""
    import torch
    from transformers import ResNetConfig, ResNetModel

    torch.manual_seed(0)
    ResNetModel(
        ResNetConfig(embedding_size=16, hidden_sizes=[16], depths=[1], layer_type="basic")
    ).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(
        '{"image_processor_type": "BitImageProcessor", "size": {"shortest_edge": 28}, "crop_size": 28}'
    )
    return folder


def train_small(system, data, backbone, **settings):
    options = (part for key, value in (SMALL | settings).items() for part in ("--set", f"{key}={value}"))
    return run_json("train", system, "--data", data, "--backbone", backbone, *options)


def search_study(folder, images=6, rounds=3, **settings):
    return world.make_study(folder, images, chat__protocol="search", chat__rounds=rounds, **settings)


def show(room, finder, image=None, **fields):
    """Any image but the target, unless one is given."""
    room.refresh_from_db()
    taken = [room.conversation.image_id, *shown_so_far(room.conversation)]
    image = image or room.study.gallery.exclude(pk__in=taken).order_by("pk").first().pk
    number = room.turn_count + 1
    frame = {"type": "show", "room": room.pk, "id": f"s{number}", "number": number, "image": image} | fields
    show_image(finder, ShowFrame(**frame))
    room.refresh_from_db()
    return frame


def complete_search(study, found_in=None, workers=None):
    room, seeker, finder = world.new_room(study, workers=workers)
    for round in range(1, (found_in or room.settings.turns // 2) + 1):
        world.take_turns(room, 1, f"Darker in room {room.pk}, turn {{}}")
        show(room, finder, room.conversation.image_id if round == found_in else None)
    return room, seeker, finder
