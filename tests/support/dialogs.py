"""Visual Dialog files and studies for tests. All their text is model-written."""

import json
import uuid

from crowdchat.corpus.formats import visdial
from crowdchat.corpus.images.finding import PictureFinder
from crowdchat.corpus.images.importing import attach_pictures
from crowdchat.corpus.importing import import_conversations
from tests.support import world
from tests.support.systems import COLOURS, THINGS, coloured_picture, scene

ANSWERS = [*(f"it is {colour}" for colour in COLOURS), *(f"a {thing}" for thing in THINGS), "unused"]
QUESTIONS = ["what is it", "what colour is it", "never asked"]
SMALL = {
    "hidden_size": 48,
    "epochs": 40,
    "batch_size": 8,
    "patience": 40,
    "learning_rate": 0.01,
    "dropout": 0,
}

# Logs what it is shown. It fails at "break", and stands still at "hang".
OWN_PARTNER = """
import time
from pathlib import Path

class Mirror:
    seats = ["answerer", "questioner", "opener"]

    def __init__(self, prefix="You said"):
        self.prefix = prefix

    def reply(self, chat):
        with (Path(__file__).parent / "shown").open("a") as log:
            print(chat, file=log)
        last = chat.turns[-1] if chat.turns else "nothing"
        if "break" in last:
            raise ValueError("the weights are upside down")
        while "hang" in last:
            time.sleep(1)
        return f"{self.prefix} {last}"
"""


def toy_file(numbers, split="val2018"):
    """The caption tells the thing, and only the picture tells the colour."""
    dialogs = []
    for number in numbers:
        colour, thing = scene(number)
        rounds = []
        for question, answer in enumerate(map(ANSWERS.index, (f"a {thing}", f"it is {colour}"))):
            options = [(place + number) % 5 for place in range(5)]
            rounds.append(
                {
                    "question": question,
                    "answer": answer,
                    "answer_options": options,
                    "gt_index": options.index(answer),
                }
            )
        dialogs.append({"image_id": number, "caption": f"my {thing}", "dialog": rounds})
    data = {"questions": QUESTIONS, "answers": ANSWERS, "dialogs": dialogs}
    return {"version": "1.0", "split": split, "data": data}


def write_json(path, value):
    path.write_text(json.dumps(value), encoding="utf-8")
    return path


def toy_dialogs(folder, **splits):
    """With pictures named as COCO's are."""
    name = f"d{uuid.uuid4().hex[:8]}"
    for split, numbers in (
        splits or {"train": range(24), "val": range(24, 30), "test": range(30, 42)}
    ).items():
        world.write_files(folder, {f"photos/COCO_x2014_{n:012}.png": coloured_picture(n) for n in numbers})
        file = write_json(folder / f"{split}.json", toy_file(numbers, split))
        dataset, done = import_conversations(name, visdial.read(file))
        finder = PictureFinder(folder, folder / "photos", None)
        attach_pictures(
            [(image, finder.find(row)) for image, row in done.images.by_source.values()], lambda *_: None
        )
    return dataset


def captioned(folder, count=3):
    files = {f"secrettag/secretname{n}.png": coloured_picture(n) for n in range(count)}
    rows = "".join(f"{name},my {scene(n)[1]} {n},secretcredit\n" for n, name in enumerate(files))
    return world.write_files(
        folder / f"images-{uuid.uuid4().hex[:8]}", files | {"images.csv": f"image,caption,credit\n{rows}"}
    )


def dialog_study(folder, images=3, rounds=2, text="", files=None, **settings):
    world.write_files(folder, files or {})
    settings = {"chat__protocol": "visdial", "chat__rounds": rounds} | settings
    return world.make_study(folder, captioned(folder, images), text, **settings)


def model_study(folder, systems=("one",), protocol="visdial", **settings):
    """Each system is a Mirror. Keys of [chat.models] go without their prefix."""
    own = [{"system": f"{folder}/mirror.py:Mirror", "name": name, "prefix": name} for name in systems]
    keys = [key for key in settings if "__" not in key and key not in ("images", "text")]
    models = {"systems": own} | {key: settings.pop(key) for key in keys}
    return dialog_study(
        folder, files={"mirror.py": OWN_PARTNER}, chat__models=models, chat__protocol=protocol, **settings
    )
