"""A catalogue of drawn objects, with feedback about pairs of them. The phrasings are model-written."""

import csv
import math
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path
from random import Random

from PIL import Image, ImageChops, ImageDraw

from crowdchat.corpus.formats.published import write_json_list
from crowdchat.corpus.splits import deal_splits

COLOURS = {
    **{"red": "#d62828", "orange": "#f77f00", "yellow": "#f4d20c", "green": "#2a9d3f"},
    **{"blue": "#1d5fd6", "purple": "#7b2cbf", "pink": "#ff8fc7", "brown": "#7a4a21"},
}
BACKGROUNDS = {"white": "#ffffff", "grey": "#9b9b9b", "pale blue": "#bfe6f7"}
_PLUS = [(1, 3), (1, 1), (3, 1), (3, -1), (1, -1), (1, -3)]
SHAPES = {
    "circle": [(math.sin(n * math.tau / 60), math.cos(n * math.tau / 60)) for n in range(60)],
    "square": [(-0.85, -0.85), (0.85, -0.85), (0.85, 0.85), (-0.85, 0.85)],
    "triangle": [(0, -1), (1.1, 0.9), (-1.1, 0.9)],
    "diamond": [(0, -1.1), (0.8, 0), (0, 1.1), (-0.8, 0)],
    "star": [
        (reach * math.sin(n * math.tau / 10), -reach * math.cos(n * math.tau / 10))
        for n, reach in enumerate([1.15, 0.55] * 5)
    ],
    "cross": [(side * x / 3, side * y / 3) for side in (1, -1) for x, y in _PLUS],
}
# Each attribute's values, as tags, with the ways to say that the target has one.
ATTRIBUTES: Sequence[dict[str, tuple[str, ...]]] = (
    {name: (f"is {name}", f"should be {name}", name) for name in COLOURS},
    {name: (f"is a {name}", f"is shaped like a {name}", f"a {name}") for name in SHAPES},
    {"small": ("is smaller", "is small", "smaller"), "large": ("is larger", "is big", "bigger", "large")},
    {
        "plain": ("is plain", "has no pattern", "solid"),
        "striped": ("has stripes", "is striped", "with stripes"),
        "dotted": ("has dots", "is dotted", "with spots"),
        "checked": ("has checks", "is checked", "with a grid"),
    },
    {"outlined": ("has an outline", "with a black border"), "borderless": ("has no outline", "no border")},
    {f"on {name}": (f"is on {name}", f"has a {name} background") for name in BACKGROUNDS},
    {
        "floating": ("is floating", "has nothing attached"),
        "legs": ("has legs", "stands on legs"),
        "wheels": ("has wheels", "is on wheels"),
        "hanging": ("is hanging", "hangs from a string"),
    },
)
MOST_OBJECTS = math.prod(map(len, ATTRIBUTES))
MOST_DIFFERENCES, CAPTIONS_A_PAIR = 2, 2
SIDE, OVERSAMPLING, TRAIN_SHARE = 256, 2, 0.7
LOOK_ALIKE_AMONG = (1, 20, 400)  # a target's references are the nearest of so many

Thing = Sequence[str]  # a value for each attribute


def write_objects(
    folder: Path,
    count: int,
    seed: int = 0,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> dict[str, Thing]:
    """No two are alike. Returns each by its file's name."""
    chance = Random(seed)
    chosen = chance.sample(list(product(*ATTRIBUTES)), count)
    things: dict[str, Thing] = {f"object-{n:04}.jpg": thing for n, thing in enumerate(chosen, 1)}
    folder.mkdir(parents=True, exist_ok=True)
    for done, (name, thing) in enumerate(things.items(), 1):
        _draw(thing, chance).save(folder / name, quality=90)
        on_progress(done, count)
    with (folder / "images.csv").open("w", encoding="utf-8", newline="") as table:
        rows = ((name, "; ".join(thing), "CC0") for name, thing in things.items())
        csv.writer(table).writerows([("image", "tags", "licence"), *rows])
    return things


def write_feedback(path: Path, things: dict[str, Thing], seed: int = 0) -> int:
    """In Fashion IQ's layout, with each pair's split. Returns how many pairs."""
    chance, splits = Random(seed), deal_splits(things, {}, TRAIN_SHARE, seed)
    within = {split: [name for name in things if splits[name] == split] for split in set(splits.values())}

    def rows() -> Iterator[dict[str, object]]:
        for target, thing in things.items():
            others = [name for name in within[splits[target]] if name != target]
            draws = (chance.sample(others, min(among, len(others))) for among in LOOK_ALIKE_AMONG if others)
            nearest = (min(drawn, key=lambda name: len(set(thing) - set(things[name]))) for drawn in draws)
            for other in dict.fromkeys(nearest):
                captions = [feedback(thing, things[other], chance) for _ in range(CAPTIONS_A_PAIR)]
                yield {"target": target, "candidate": other, "captions": captions, "split": splits[target]}

    with path.open("wb") as file:
        return write_json_list(file, rows())


def feedback(target: Thing, shown: Thing, chance: Random) -> str:
    """At most two of the differences, chosen by lot."""
    differences = [
        ways[own] for ways, own, other in zip(ATTRIBUTES, target, shown, strict=True) if own != other
    ]
    named = chance.sample(differences, min(MOST_DIFFERENCES, len(differences)))
    return " and ".join(map(chance.choice, named)) or "is the same"


def _draw(thing: Thing, chance: Random) -> Image.Image:
    colour, shape, size, pattern, outline, background, support = thing
    side = SIDE * OVERSAMPLING
    radius = side * (0.27 if size == "large" else 0.16) * chance.uniform(0.95, 1.05)
    x, y = (side * (middle + chance.uniform(-0.03, 0.03)) for middle in (0.5, 0.48))
    corners = [(x + radius * across, y + radius * down) for across, down in SHAPES[shape]]
    picture = Image.new("RGB", (side, side), BACKGROUNDS[background.removeprefix("on ")])
    pen, stroke, bottom = ImageDraw.Draw(picture), side // 40, max(down for _, down in corners)
    if support == "hanging":
        pen.line([(x, 0), (x, y)], "black", stroke)
    for sign in (-1, 1):
        foot = x + sign * radius * 0.6, bottom + side * 0.11
        if support == "legs":
            pen.line([(x, y), foot, (foot[0] + sign * side * 0.05, foot[1])], "black", stroke)
        elif support == "wheels":
            pen.circle((foot[0], bottom + side * 0.05), side * 0.055, "white", "black", stroke)
    inside, marks = Image.new("1", picture.size), Image.new("1", picture.size)
    ImageDraw.Draw(inside).polygon(corners, 1)
    marker, step = ImageDraw.Draw(marks), side // 14
    for place in range(chance.randrange(step), side, step):
        if pattern in ("striped", "checked"):
            marker.line([(0, place), (side, place)], 1, step // 4)
        if pattern == "checked":
            marker.line([(place, 0), (place, side)], 1, step // 4)
        for down in range(0, side, step) if pattern == "dotted" else ():
            marker.circle((place, down), step // 4, 1)
    picture.paste(COLOURS[colour], mask=inside)
    picture.paste(
        "#222222" if colour in ("yellow", "pink") else "white", mask=ImageChops.logical_and(inside, marks)
    )
    if outline == "outlined":
        pen.line([*corners, *corners[:2]], "black", stroke, "curve")
    return picture.reduce(OVERSAMPLING)
