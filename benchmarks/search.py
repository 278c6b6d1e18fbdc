"""Whether the search retriever learns, and what a round costs. Training runs through the product's commands.

Usage: python -m benchmarks.search DATA HOME [catalogue|photos|speed]
DATA holds coco_captions/. HOME is a scratch home; a second run reuses its features and models.
"""

import os
import sys
import time
from pathlib import Path
from random import Random
from statistics import median

import numpy as np
import torch

from benchmarks.dialogs import is_new
from benchmarks.learning import crowdchat
from crowdchat.corpus.images.catalogue import ATTRIBUTES, feedback
from crowdchat.runtime.bootstrap import open_home
from evaluation.scoring.recall import rank_percentile
from evaluation.systems.baselines.searcher import Gallery, LiveFinder, Searcher, first_searches
from evaluation.systems.baselines.settings import CAPTIONER, Inputs, SearchSettings
from evaluation.systems.baselines.words import Vocabulary

COMPARED = ("search-retriever", "search-no-history", "search-attributes")
OBJECTS, ROUNDS, GALLERY, SEARCHES = 5000, 5, 100_000, 200


def compare(name: str, home: Path) -> dict[str, str]:
    """Returns each system's saved model."""
    from evaluation.reports.search import search_as_text

    models = {system: crowdchat("train", system, "--data", name)["name"] for system in COMPARED}
    print(
        search_as_text(crowdchat("search", *models.values(), "--data", name, "--out", home / name)),
        flush=True,
    )
    return models


def catalogue(data: Path, home: Path) -> None:
    if is_new("objects"):
        made = crowdchat("catalogue", home / "catalogue", "--count", OBJECTS)
        crowdchat("import", "objects", made["images"])
        crowdchat("import", "objects", made["captions"])
    models = compare("objects", home)
    control(models[COMPARED[0]])
    written = crowdchat(
        "generate", CAPTIONER, "--data", "objects", "--decoding", "greedy", "--out", home / "said.jsonl"
    )
    print(f"Captioner: {written['bleu'][0]['systems'][written['system']]['multi']}")
    for system in COMPARED[:2]:
        against_the_rule(system, models[system])


def control(improved: str) -> None:
    """The second phase also trains for longer, at a lower rate. This has that, without the policy's loss."""
    from evaluation.reports.search import search_as_text

    plain = crowdchat(
        "train", COMPARED[0], "--data", "objects", "--set", "policy_weight=0", "--name", "control"
    )
    print(search_as_text(crowdchat("search", improved, plain["name"], "--data", "objects")), flush=True)


def against_the_rule(system: str, name: str) -> None:
    """With the program that wrote the captions as the seeker, which no retriever was trained against."""
    from crowdchat.corpus.queries import find_dataset
    from evaluation.systems.datasets import gallery_items
    from evaluation.systems.registry import load_model
    from evaluation.systems.saved import find_model

    saved, chance = find_model(name), Random(0)
    trained = load_model(saved)
    items = [item for item in gallery_items(find_dataset("objects")).values() if item.split == "test"]
    things = [[next(tag for tag in item.tags if tag in values) for values in ATTRIBUTES] for item in items]

    def seeker(targets: torch.Tensor, shown: torch.Tensor, round: int) -> list[str]:
        return [
            feedback(things[a], things[b], chance)
            for a, b in zip(targets.tolist(), shown.tolist(), strict=True)
        ]

    rows = torch.arange(len(items))
    gallery = Gallery(rows, trained.model.embed(trained.examples(items).features).detach(), seeker)
    searches = first_searches(rows, len(rows), torch.Generator().manual_seed(0))
    ranks = trained.model.play(gallery, searches, ROUNDS).ranks.numpy()
    print(
        f"{system} against the rule: percentile {rank_percentile(ranks, len(rows)).mean(0).round(2)}, "
        f"found {(100 * (ranks == 1).mean(0)).round(1)}",
        flush=True,
    )


def photos(data: Path, home: Path) -> None:
    if is_new("coco"):
        crowdchat(
            "import", "coco", data / "coco_captions/captions.json", "--images", data / "coco_captions/images"
        )
        crowdchat("split", "coco", "--train", 0.6)
    compare("coco", home)


def speed(data: Path, home: Path) -> None:
    """A round as in a live chat: reading the feedback, the product, the choice and the target's rank."""
    from crowdchat.studies.partners import Guess
    from lobby.actions.guesses import judge

    said = ("is shaped like a triangle and has a pale blue background",) * ROUNDS
    model = Searcher(Inputs(reads_text="rnn"), SearchSettings(), Vocabulary.of(said, 6000), 384)
    with torch.no_grad():
        index = model.embed(np.random.default_rng(0).standard_normal((GALLERY, 384), np.float32))
    finder, ids = LiveFinder(model, index, index.__getitem__), np.arange(GALLERY)
    products, rounds = [], []
    for search in range(SEARCHES):
        for number in range(1, ROUNDS + 1):
            shown, began = tuple(range(search, search + number)), time.perf_counter()
            judge(Guess(ids, finder.scores(shown, said[:number]).numpy()), shown, GALLERY - 1)
            between = time.perf_counter()
            index[search] @ finder.columns
            products.append(time.perf_counter() - between)
            rounds.append(between - began)
    product, round = 1000 * median(products), 1000 * median(rounds)
    print(f"A round takes {round:.2f} ms, and its product {product:.2f} ms: {round / product:.2f} times")


def main(data: str, home: str, *parts: str) -> None:
    os.environ["CROWDCHAT_HOME"] = str(Path(home).resolve())
    with open_home():
        for part in (catalogue, photos, speed):
            if part.__name__ in parts or not parts:
                part(Path(data).resolve(), Path(home).resolve())


if __name__ == "__main__":
    main(*sys.argv[1:])
