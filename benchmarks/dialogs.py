"""Whether the Visual Dialog baseline learns. Everything runs through the product's commands.

Usage: python -m benchmarks.dialogs DATA HOME [text|photos]
DATA holds visdial/ and visual7w/. HOME is a scratch home; a second run reuses its features and models.
"""

import json
import os
import random
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.learning import IMAGE_SHUFFLES, crowdchat
from crowdchat.runtime.bootstrap import open_home

RESAMPLES = 2000
SMALLER = ("--set", "hidden_size=128", "--set", "learning_rate=0.002", "--epochs", 10)  # for two cores


def interval(by_image: dict[Any, list[float]]) -> str:
    """The mean, with a 95% interval from resampling whole images."""
    sums, counts = np.array([(sum(each), len(each)) for each in by_image.values()]).T
    drawn = np.random.default_rng(0).integers(len(sums), size=(RESAMPLES, len(sums)))
    low, high = np.quantile(sums[drawn].sum(1) / counts[drawn].sum(1), [0.025, 0.975])
    return f"{sums.sum() / counts.sum():.3f} [{low:.3f}, {high:.3f}]"


def grouped(items: list[Any], values: Any) -> dict[Any, list[float]]:
    by_image = defaultdict(list)
    for item, value in zip(items, values, strict=True):
        by_image[item.image_key].append(float(value))
    return by_image


def ranked(name: str, system: str, home: Path, *options: str) -> tuple[Any, list[Any], np.ndarray]:
    """The metrics, the test rounds, and the rank of each one's true answer."""
    from crowdchat.corpus.queries import find_dataset
    from evaluation.systems.datasets import read_items

    out = home / f"{name}-ranks.json"
    found = crowdchat("rank", system, "--data", name, "--split", "test", "--out", out, *options)
    items = [item for item in read_items(find_dataset(name), "answer") if item.split == "test"]
    entries = json.loads(out.read_bytes())
    return found, items, np.array([e["ranks"][item.truth] for e, item in zip(entries, items, strict=True)])


def is_new(name: str) -> bool:
    from crowdchat.corpus.models import Dataset

    return not Dataset.objects.filter(name=name).exists()


def import_visual7w(data: Path, home: Path) -> None:
    """Each question is a dialog of one round, without a caption."""
    chance, questions, answers, dialogs = random.Random(0), [], {}, []
    for file in sorted((data / "visual7w").glob("v7w.*.txt")):
        for image, question, given in (line.split("\t") for line in file.read_text().splitlines()):
            texts = given.split(" | ")
            order = chance.sample(range(len(texts)), len(texts))
            options = [answers.setdefault(texts[place], len(answers)) for place in order]
            round = {"question": len(questions), "answer_options": options, "gt_index": order.index(0)}
            dialogs.append({"image_id": len(dialogs), "image": image, "caption": "", "dialog": [round]})
            questions.append(question)
    file = home / "visual7w.json"
    file.write_text(
        json.dumps({"data": {"dialogs": dialogs, "questions": questions, "answers": list(answers)}})
    )
    crowdchat("import", "v7w", file, "--images", data / "visual7w/images")
    crowdchat("split", "v7w", "--train", 0.8)


def photos(data: Path, home: Path) -> None:
    from evaluation.systems.registry import load_model
    from evaluation.systems.saved import find_model

    if is_new("v7w"):
        import_visual7w(data, home)
    print("| System | Accuracy | With images shuffled | Gain from the image | Generating decoder |")
    print("|---" * 5 + "|")
    for system in ("vd-attention", "vd-concat", "vd-text"):
        card = crowdchat("train", system, "--data", "v7w", *SMALLER)
        _, items, ranks = ranked("v7w", card["name"], home)
        generating = ranked("v7w", card["name"], home, "--decoder", "generating")[0]["r@1"]
        trained, chance = load_model(find_model(card["name"])), np.random.default_rng(0)
        test, right = trained.examples(items), []
        for _ in range(IMAGE_SHUFFLES):
            shuffled = trained.model.rank(
                replace(test, features=chance.permutation(test.features)), "ranking"
            )
            right.append([each[item.truth] == 1 for each, item in zip(shuffled, items, strict=True)])
        print(
            f"| {system} | {interval(grouped(items, ranks == 1))} | {np.mean(right):.3f} "
            f"| {interval(grouped(items, (ranks == 1) - np.mean(right, 0)))} | {generating:.3f} |",
            flush=True,
        )
    print(f"{len(items):,} questions about {len(grouped(items, ranks)):,} images; {card['data']}\n")


def import_text(data: Path, home: Path) -> None:
    """The 97 dialogs with official options are the test split, and are taken out of the large file."""
    official = data / "visdial/visdial_1.0_val_crowdsourced.json"
    held = {dialog["image_id"] for dialog in json.loads(official.read_bytes())["data"]["dialogs"]}
    everything = json.loads((data / "visdial/VisDial_v1.0_queries_val.json").read_bytes())
    rest = [each for each in everything if int(Path(each["img"]).stem) not in held]
    assert len(rest) == len(everything) - len(held)
    (file := home / "text.json").write_text(json.dumps(rest))
    crowdchat("import", "text", file, "--split", "train")
    crowdchat("import", "text", official, "--split", "test")
    crowdchat("import", "text", data / "visdial/visdial_1.0_val_dense_annotations_crowdsourced.json")


def text(data: Path, home: Path) -> None:
    if is_new("text"):
        import_text(data, home)
    card = crowdchat("train", "vd-text", "--data", "text", *SMALLER)
    usual = ranked("text", "frequency", home)[2]
    print("| System | MRR | Above frequency | R@1 | R@5 | R@10 | Mean rank | NDCG |\n" + "|---" * 8 + "|")
    for system, *options in (
        ["random"],
        ["frequency"],
        [card["name"]],
        [card["name"], "--decoder", "generating"],
    ):
        found, items, ranks = ranked("text", system, home, *options)
        print(
            f"| {' '.join([system, *options])} | {interval(grouped(items, 1 / ranks))} "
            f"| {interval(grouped(items, 1 / ranks - 1 / usual))} "
            f"| {' | '.join(f'{found[key]:.3f}' for key in ('r@1', 'r@5', 'r@10', 'mean_rank', 'ndcg'))} |",
            flush=True,
        )
    print(f"{len(card['history'])} epochs; {card['data']}\n")


def main(data: str, home: str, *parts: str) -> None:
    os.environ["CROWDCHAT_HOME"] = str(Path(home).resolve())
    with open_home():
        for part in parts or ("text", "photos"):
            {"text": text, "photos": photos}[part](Path(data).resolve(), Path(home).resolve())


if __name__ == "__main__":
    main(*sys.argv[1:])
