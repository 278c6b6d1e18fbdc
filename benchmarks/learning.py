"""Whether the systems learn, on real photos split by image. Everything runs through the product's commands.

Usage: python -m benchmarks.learning DATA HOME
DATA holds vqg/ and visual7w/. HOME is a scratch home; a second run reuses its features and models.
"""

import json
import math
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from crowdchat.runtime.bootstrap import open_home

SHUFFLES, IMAGE_SHUFFLES = 200, 5
DECODED = ("greedy", "beam", "reranked")
TRAINED = [
    ("vqg", "question", ["v-gen", "v-ret"]),
    ("visual7w", "question", ["v-gen", "v-ret"]),
    ("visual7w", "response", ["t-gen", "vt-rnn-gen", "vt-bow-gen", "vt-ret"]),
]


def crowdchat(*arguments: object) -> Any:
    command = [sys.executable, "-P", "-m", "crowdchat", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def import_data(data: Path, home: Path) -> None:
    from crowdchat.corpus.models import Dataset

    with (home / "visual7w.jsonl").open("w", encoding="utf-8") as table:
        for file in sorted((data / "visual7w").glob("v7w.*.txt")):
            for image, question, answers in (line.split("\t") for line in file.read_text().splitlines()):
                row = {"image": image, "question": question, "response": answers.split(" | ")[0]}
                print(json.dumps(row), file=table)
    files = {"vqg": (data / "vqg/questions.jsonl", 0.6), "visual7w": (home / "visual7w.jsonl", 0.8)}
    for name, (file, train) in files.items():
        if not Dataset.objects.filter(name=name).exists():
            crowdchat("import", name, file, "--images", data / name / "images", "--no-fetch")
            crowdchat("split", name, "--train", train, "--again")


def test_items(name: str, task: str) -> list[Any]:
    from crowdchat.corpus.queries import find_dataset
    from evaluation.systems.datasets import read_items

    return [item for item in read_items(find_dataset(name), task) if item.split == "test"]


def bleu_row(name: str, task: str, system: str, home: Path) -> None:
    """Shuffling gives the same outputs to other items, at random."""
    from evaluation.scoring.bleu import Bleu

    out = home / "candidates.jsonl"
    [group] = crowdchat("generate", system, "--data", name, "--task", task, "--out", out)["bleu"]
    [found], items = group["systems"].values(), test_items(name, task)
    texts = {row["id"]: row["text"] for row in map(json.loads, out.read_text(encoding="utf-8").splitlines())}
    metric, chance = Bleu([item.references for item in items], lowercase=True), np.random.default_rng(0)
    outputs, bleu = [texts[item.id] for item in items], found["multi"]
    shuffled = [
        metric.corpus_score(chance.permutation(outputs).tolist(), None).score for _ in range(SHUFFLES)
    ]
    print(
        f"| {name}, {task} ({len(items):,}) | {system} "
        f"| {bleu['bleu']:.1f} [{bleu['low']:.1f}, {bleu['high']:.1f}] | {np.mean(shuffled):.1f} "
        f"| {sum(score >= bleu['bleu'] for score in shuffled)} | {np.mean(metric.each(outputs)):.1f} "
        f"| {found['distinct_2']:.2f} |",
        flush=True,
    )


def perplexity_rows(cards: list[dict[str, Any]]) -> None:
    from evaluation.systems.baselines.generator import Generator
    from evaluation.systems.features import FeatureCache, blind_examples
    from evaluation.systems.registry import SYSTEMS
    from evaluation.systems.saved import find_model
    from evaluation.systems.storage import load_file

    items, chance = test_items("visual7w", "response"), np.random.default_rng(0)
    print("\n| System | Perplexity | With images shuffled |\n|---|---|---|")
    for card in cards:
        kind = SYSTEMS[card["system"]]
        settings = kind.settings.model_validate(card["settings"])
        model = Generator.from_file(kind, settings, load_file(find_model(card["name"]).path))
        test = FeatureCache(settings.backbone).examples(items) if kind.sees_image else blind_examples(items)
        shuffles = (replace(test, features=chance.permutation(test.features)) for _ in range(IMAGE_SHUFFLES))
        shuffled = np.mean([math.exp(model.loss(each)) for each in shuffles])
        print(f"| {card['system']} | {math.exp(model.loss(test)):.2f} | {shuffled:.2f} |", flush=True)


def main(data: Path, home: Path) -> None:
    os.environ["CROWDCHAT_HOME"] = str(home)
    with open_home():
        import_data(data, home)
        print("| Data | System | BLEU | Shuffled | As high | Smoothed | Distinct-2 |")
        print("|---" * 7 + "|")
        responders = []
        for name, task, systems in TRAINED:
            for system in systems:
                card = crowdchat("train", system, "--data", name, "--task", task)
                responders += [card] * (task == "response" and system.endswith("gen"))
                for written in (
                    [f"{system}:{each}" for each in DECODED] if system.endswith("gen") else [system]
                ):
                    bleu_row(name, task, written, home)
        bleu_row("vqg", "question", "vlm", home)
        perplexity_rows(responders)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
