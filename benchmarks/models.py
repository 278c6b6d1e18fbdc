"""The models' speed and memory at the paper's scale, each against the work that cannot be avoided.

Usage: python -m benchmarks.models beam | retrieval [FEATURES] | features PHOTOS | training [FEATURES]
The text is drawn at random, with word frequencies that fall off as a language's do.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from crowdchat.runtime.bootstrap import open_home
from evaluation.systems.baselines.generator import Generator
from evaluation.systems.baselines.items import Examples, Item
from evaluation.systems.baselines.monitor import Monitor
from evaluation.systems.baselines.reranking import Reranker
from evaluation.systems.baselines.retriever import Retriever
from evaluation.systems.baselines.settings import (
    DEFAULT_BACKBONE,
    Inputs,
    RetrieverSettings,
    TextRetrieverSettings,
    VisualGeneratorSettings,
)
from evaluation.systems.baselines.words import END, Vocabulary

QUERIES, ITEMS, WORDS = 2533, 250_000, 50_000
MEGABYTE = 2**20


def sentences(count: int, seed: int) -> list[str]:
    chance, weights = np.random.default_rng(seed), 1 / np.arange(1, WORDS + 1)
    words, lengths = (
        chance.choice(WORDS, (count, 14), p=weights / weights.sum()),
        chance.integers(4, 15, count),
    )
    return [
        " ".join(f"w{word}" for word in row[:length]) + "?"
        for row, length in zip(words, lengths, strict=True)
    ]


def examples(count: int, size: int, seed: int) -> Examples:
    pairs = enumerate(zip(sentences(count, seed), sentences(count, seed + 1), strict=True))
    items = [Item(n, "", "", f"{seed}-{n}", "", "", context, "", (text,)) for n, (context, text) in pairs]
    torch.manual_seed(seed)
    return Examples(items, torch.randn(count, size, dtype=torch.half).numpy(), np.arange(count))


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def compare(
    label: str, whole: Callable[[], object], unavoidable: Callable[[], object], rounds: int = 3
) -> None:
    """In turns, since a shared machine's speed drifts."""
    pairs = [(seconds(whole), seconds(unavoidable)) for _ in range(rounds)]
    ours, floor = (statistics.median(each) for each in zip(*pairs, strict=True))
    print(f"{label}: {ours:.1f} s against {floor:.1f} s, {ours / floor:.2f} times, {floor / ours:.0%} busy")


class Products(TorchDispatchMode):
    """Notes the shape of every matrix product that torch is asked for."""

    def __init__(self) -> None:
        super().__init__()
        self.shapes: list[tuple[int, int, int]] = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):  # noqa: ANN001, ANN204
        if func.overloadpacket in (torch.ops.aten.mm, torch.ops.aten.addmm):
            self.shapes.append((*args[-2].shape, args[-1].shape[1]))
        return func(*args, **kwargs or {})

    def replay(self) -> None:
        left, right, out = (
            torch.rand(max(s[a] * s[b] for s in self.shapes)) for a, b in ((0, 1), (1, 2), (0, 2))
        )
        for n, k, m in self.shapes:
            torch.mm(left[: n * k].view(n, k), right[: k * m].view(m, k).T, out=out[: n * m].view(n, m))


def beam() -> None:
    """An untrained model that never ends a line early, so every context takes all 13 steps."""
    inputs, queries = Inputs(reads_text="rnn"), examples(QUERIES, 384, 0)
    model = Generator(inputs, VisualGeneratorSettings(), Vocabulary.of(sentences(50_000, 1), 6000), 384)
    model.network.decoder.output.bias.data[END], model.reranker = -200, Reranker(1, {})

    def search() -> None:
        for start in range(0, QUERIES, model.batch_size):
            model.write(queries[start : start + model.batch_size], "beam")

    with Products() as products:
        search()
    print(f"{sum(2 * n * k * m for n, k, m in products.shapes) / 1e12:.1f} TFLOP")
    compare("Beam search", search, products.replay)


@contextmanager
def extra_memory() -> Iterator[None]:
    process, stop = psutil.Process(), threading.Event()
    levels = [process.memory_info().rss]

    def watch() -> None:
        while not stop.wait(0.01):
            levels.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    yield
    stop.set()
    print(f"  from {levels[0] / MEGABYTE:,.0f} MB, the process grew to {max(levels) / MEGABYTE:,.0f} MB")


def retrieval(size: str = "384") -> None:
    for system in ("v-ret", "vt-ret"):
        _retrieval(system, int(size))


def _retrieval(system: str, size: int) -> None:
    inputs, queries = Inputs(reads_text="word2vec" if system == "vt-ret" else ""), examples(QUERIES, size, 0)
    settings = TextRetrieverSettings() if inputs.reads_text else RetrieverSettings()
    model = Retriever.train(inputs, settings, examples(ITEMS, size, 2), queries[:0], Monitor())
    print(f"{system}: the index takes {model.index.nbytes / MEGABYTE:,.0f} MB")
    with extra_memory(), Products() as products:
        model.write(queries)
    compare(
        f"  {model.neighbours} neighbours and their consensus", lambda: model.write(queries), products.replay
    )


def features(photos: str) -> None:
    """The whole job: loading the backbone, reading, decoding, resizing, the network and storing."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CROWDCHAT_HOME"] = folder
        with open_home():
            _features(Path(photos))


def _features(photos: Path) -> None:
    from crowdchat.corpus.images.importing import import_images
    from crowdchat.corpus.images.sources import list_images
    from crowdchat.corpus.models import Dataset
    from evaluation.jobs.planning import Planner
    from evaluation.jobs.running import run_job
    from evaluation.models import Features
    from evaluation.systems.baselines.backbones import BATCH_SIZES, Backbone

    with list_images(photos) as listed:
        count = len(import_images(dataset := Dataset.objects.create(name="photos"), listed).images)
    backbone, batches = Backbone(DEFAULT_BACKBONE), torch.randn(count, 3, 224, 224).split(BATCH_SIZES["cpu"])

    def job() -> None:
        Features.objects.all().delete()
        run_job(Planner().features(dataset, DEFAULT_BACKBONE).pk)
        assert Features.objects.count() == count

    compare(f"Features of {count} photos", job, lambda: list(map(backbone.encode, batches)))


def training(size: str = "384") -> None:
    """The peak memory of a real worker, from its start to the 200th batch, a checkpoint included."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CROWDCHAT_HOME"] = folder
        with open_home():
            _training(int(size))


def _training(size: int) -> None:
    from django.db import connection

    from crowdchat.corpus.formats.records import Record
    from crowdchat.corpus.importing import import_conversations
    from evaluation.jobs.planning import Planner
    from evaluation.jobs.queue import cancel_job
    from evaluation.systems.choices import read_choice
    from evaluation.systems.resolving import resolve

    turns = enumerate(zip(*(sentences(ITEMS, seed) for seed in range(3)), strict=True))
    rows = (Record.model_validate({"image": f"{n}.jpg", "turns": said}) for n, said in turns)
    dataset, _ = import_conversations("large", rows, "train")
    with connection.cursor() as cursor:  # a picture for each image, with its features already cached
        cursor.execute(
            """INSERT INTO crowdchat_corpus_picture SELECT id, md5(name) || md5(source || 'x'), 1, 1
               FROM crowdchat_corpus_image; UPDATE crowdchat_corpus_image SET picture_id = id"""
        )
        cursor.execute(
            """INSERT INTO crowdchat_evaluation_features (backbone, picture, vector)
               SELECT %s, sha256, %s FROM crowdchat_corpus_picture""",
            [DEFAULT_BACKBONE, np.random.default_rng(0).normal(size=size).astype("<f2").tobytes()],
        )
        cursor.execute("ANALYZE")
    began = time.perf_counter()
    job = Planner().training(resolve(read_choice("vt-rnn-gen", {}, {}), Path()), "response", dataset)
    worker = subprocess.Popen(
        [sys.executable, "-m", "crowdchat", "job", "run", "--until-idle"], stdout=subprocess.DEVNULL
    )
    for batches in (1, 200):
        while job.done < batches or (batches > 1 and not job.checkpoint):
            time.sleep(0.2)
            job.refresh_from_db()
            assert not job.error, job.error
        print(f"Batch {job.done} after {time.perf_counter() - began:.0f} s")
    peak = next(
        line for line in Path(f"/proc/{worker.pid}/status").read_text().splitlines() if "VmHWM" in line
    )
    cancel_job(job)
    worker.wait()
    print(f"{ITEMS:,} conversations with {size} features: peak {int(peak.split()[1]) / 1024:,.0f} MB")


if __name__ == "__main__":
    {each.__name__: each for each in (beam, retrieval, features, training)}[sys.argv[1]](*sys.argv[2:])
