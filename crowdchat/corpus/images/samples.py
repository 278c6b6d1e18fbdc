"""Sample photos, from those that scikit-image installs, credited as its documentation does."""

import csv
import shutil
from importlib.metadata import files
from pathlib import Path

_COLUMNS = ("image", "tags", "caption", "licence", "credit")
_SAMPLES = [
    ("rocket.jpg", "launch; space", "A rocket on its launch pad at dusk", "Public domain", "SpaceX"),
    ("chelsea.png", "pet; cat", "A tabby cat, close up", "CC0", "Stefan van der Walt"),
    ("coffee.png", "break; coffee", "A cup of espresso on a saucer", "CC0", "Rachel Michetti"),
    ("astronaut.png", "portrait; space", "An astronaut in a flight suit", "Public domain", "NASA"),
    ("camera.png", "filming; outdoors", "A man with a camera on a tripod", "CC0", "Lav Varshney"),
    ("hubble_deep_field.jpg", "stargazing; space", "Distant galaxies", "Public domain", "NASA"),
    ("coins.png", "museum; history", "Rows of ancient coins", "No known restrictions", "Brooklyn Museum"),
]


def write_sample_images(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # The package that holds its data folder differs between versions.
    photos = {file.name: file for file in files("scikit-image") or () if file.parent.name == "data"}
    for name, *_ in _SAMPLES:
        shutil.copyfile(photos[name].locate(), folder / name)
    with (folder / "images.csv").open("w", encoding="utf-8", newline="") as table:
        csv.writer(table).writerows([_COLUMNS, *_SAMPLES])
