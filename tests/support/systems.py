"""A world small enough to learn in seconds: coloured pictures, with model-written talk about them."""

import io
import random
import uuid

import numpy as np
from PIL import Image

from crowdchat.corpus.formats import table
from crowdchat.corpus.images.finding import PictureFinder
from crowdchat.corpus.images.importing import attach_pictures
from crowdchat.corpus.importing import import_conversations
from evaluation.jobs.queue import runnable_jobs
from evaluation.jobs.running import run_job
from evaluation.systems.baselines.items import Examples, Item
from tests.support.world import write_files

COLOURS = {"red": (220, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 220)}
THINGS = ("car", "hat")
SMALL = {
    "hidden_size": 100,
    "epochs": 25,
    "batch_size": 6,
    "patience": 8,
    "learning_rate": 0.003,
    "dropout": 0.1,
}

# Logs each item that it is asked for. While the file `hold` exists, it stands still after `free` items.
OWN_SYSTEM = """
import os, time
from pathlib import Path

HERE = Path(__file__).parent

class Echo:
    batch_size = 2

    def __init__(self, prefix="About", free=4):
        self.prefix, self.free = prefix, free

    def generate(self, items):
        with (HERE / "asked").open("a") as log:
            log.writelines(f"{os.getpid()} {item.id}\\n" for item in items)
        while (HERE / "hold").exists() and len((HERE / "asked").read_text().splitlines()) > self.free:
            time.sleep(0.02)
        if (HERE / "break").exists() and items[0].id != "c12":
            raise ValueError("the weights are upside down")
        return [f"{self.prefix} {item.id}: {item.context} {item.image.size}" for item in items]
"""


def scene(number):
    return list(COLOURS)[number % 3], THINGS[number // 3 % 2]


def toy_examples(numbers, task="question"):
    """The picture tells the colour, and the context the thing."""
    items, features = [], []
    for number in numbers:
        colour, thing = scene(number)
        question, response = f"Is the {thing} {colour}?", f"Yes, a {colour} {thing}."
        asked, wanted = ("Is it new?", response) if task == "response" else ("", question)
        items.append(
            Item(number, f"c{number}", "", f"p{number}", "", "", f"See my {thing}", asked, (wanted,))
        )
        features.append(np.array(COLOURS[colour]) + np.random.default_rng(number).normal(0, 10, 3))
    return Examples(items, np.array(features, np.float16).reshape(-1, 3), np.arange(len(items)))


def coloured_picture(number):
    chance, data = random.Random(number), io.BytesIO()
    Image.new(
        "RGB", (40, 30), tuple(level + chance.randint(-20, 20) for level in COLOURS[scene(number)[0]])
    ).save(data, "PNG")
    return data.getvalue()


def toy_dataset(folder, train=range(6), validation=range(6, 12), test=range(12, 18), pictures=True):
    rows = ["id,image,context,question,response,split"]
    for split, numbers in {"train": train, "validation": validation, "test": test}.items():
        for number in numbers:
            colour, thing = scene(number)
            rows.append(
                f"c{number},{number}.png,See my {thing},Is the {thing} {colour}?,A {colour} one.,{split}"
            )
            write_files(folder, {f"{number}.png": coloured_picture(number)})
    path = write_files(folder, {"data.csv": "\n".join(rows)}) / "data.csv"
    dataset, done = import_conversations(f"d{uuid.uuid4().hex[:8]}", table.read(path))
    finder = PictureFinder(folder, None, None)
    wanted = [(image, finder.find(row)) for image, row in done.images.by_source.values() if pictures]
    attach_pictures(wanted, lambda *_: None)
    return dataset


def write_tiny_backbone(folder, seed=0):
    """A real architecture with random weights, which tell plain colours apart."""
    import torch
    from transformers import AutoImageProcessor, Dinov2Config, Dinov2Model

    torch.manual_seed(seed)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 28}
    Dinov2Model(Dinov2Config(**sizes, initializer_range=0.5)).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(
        '{"image_processor_type": "BitImageProcessor", "size": {"shortest_edge": 28}, "crop_size": 28}'
    )
    assert AutoImageProcessor.from_pretrained(folder)
    return folder


def run_jobs():
    """In this process, in place of a worker."""
    while job := runnable_jobs().first():
        run_job(job.pk)
