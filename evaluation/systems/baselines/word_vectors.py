"""word2vec for vt-ret: trained on the corpus, or loaded from the researcher's file."""

import bz2
import gzip
import lzma
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import IO, Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import embedding, logsigmoid

from crowdchat.errors import InputError
from evaluation.systems.baselines.monitor import Monitor

SIZE = 100
MOST_WORDS_READ = 500_000  # such files list their words by frequency
COMMON_WORDS_KEPT = 100_000  # besides those of the corpus
TOKENS_WANTED = 2_000_000  # a small corpus is read more often, up to 50 times
WINDOW, NEGATIVES, FREQUENT_SHARE = 5, 5, 0.001  # word2vec's usual settings
TOKENS_AT_ONCE, PAIRS_AT_ONCE, NOISE_WORDS = 200_000, 4096, 64
LEARNING_RATE = 0.1
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

Sentences = Sequence[Sequence[str]]


class WordVectors:
    def __init__(self, words: Sequence[str], vectors: NDArray[Any]) -> None:
        self.words, self.vectors = list(words), vectors.astype(np.float16)
        self._numbers = {word: number for number, word in enumerate(words)}

    def mean(self, tokens: Sequence[str]) -> NDArray[np.float32] | None:
        known = [self._numbers[token] for token in tokens if token in self._numbers]
        return np.asarray(self.vectors[known].astype(np.float32).mean(0)) if known else None


def train_word_vectors(sentences: Sentences, seed: int, monitor: Monitor) -> WordVectors:
    """Train skip-gram with negative sampling (Mikolov et al., 2013)."""
    words, counts = zip(*Counter(chain.from_iterable(sentences)).most_common(), strict=True)
    numbers, shares = {word: number for number, word in enumerate(words)}, torch.tensor(counts) / sum(counts)
    tokens = torch.tensor([numbers[token] for token in chain.from_iterable(sentences)])
    sentence_of = torch.repeat_interleave(torch.tensor(list(map(len, sentences))))
    kept_share, noise = (FREQUENT_SHARE / shares).sqrt() + FREQUENT_SHARE / shares, shares**0.75
    chance = torch.Generator().manual_seed(seed)
    centres = ((torch.rand(len(words), SIZE, generator=chance) - 0.5) / SIZE).requires_grad_()
    contexts = torch.zeros(len(words), SIZE, requires_grad=True)
    optimiser = torch.optim.Adagrad([centres, contexts], LEARNING_RATE)
    epochs = min(50, max(5, TOKENS_WANTED // len(tokens)))
    for epoch in range(epochs):
        kept = (torch.rand(len(tokens), generator=chance) < kept_share[tokens]).nonzero()[:, 0]
        for part in torch.split(kept, TOKENS_AT_ONCE):
            for pairs in torch.split(_neighbours(tokens[part], sentence_of[part], chance), PAIRS_AT_ONCE):
                centre = embedding(pairs[:, 0], centres, sparse=True)
                near = embedding(pairs[:, 1], contexts, sparse=True)
                # A batch shares its noise words, which makes their part of the loss one product.
                drawn = torch.multinomial(noise, NOISE_WORDS, replacement=True, generator=chance)
                far = embedding(drawn, contexts, sparse=True)
                fit = logsigmoid((centre * near).sum(1)) + NEGATIVES * logsigmoid(-centre @ far.T).mean(1)
                optimiser.zero_grad()
                torch.autograd.backward(-fit.sum())
                with torch.sparse.check_sparse_tensor_invariants(False):  # type: ignore[no-untyped-call]
                    optimiser.step()  # which warns unless that is said
            monitor.progress("Word vectors", epoch + 1, epochs)
    return WordVectors(words, centres.detach().numpy())


def _neighbours(tokens: Tensor, sentence_of: Tensor, chance: torch.Generator) -> Tensor:
    """Return pairs of words from one sentence, shuffled. The further apart two are, the rarer their pair."""
    found = []
    for gap in range(1, WINDOW + 1):
        is_pair = sentence_of[:-gap] == sentence_of[gap:]
        is_pair &= torch.rand(len(is_pair), generator=chance) < (WINDOW - gap + 1) / WINDOW
        pairs = torch.stack([tokens[:-gap], tokens[gap:]], 1)[is_pair]
        found += [pairs, pairs.flip(1)]
    every = torch.cat(found)
    return every[torch.randperm(len(every), generator=chance)]


def load_word_vectors(path: Path, sentences: Sentences) -> WordVectors:
    """Read word2vec's binary (.bin) or text format, or GloVe's, which has no header. Any may be gzipped."""
    in_corpus, kept = set(chain.from_iterable(sentences)), dict[str, NDArray[np.float32]]()
    is_binary = ".bin" in path.name.lower()
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            for place, (spelling, numbers) in enumerate(_entries(file, is_binary)):
                word = spelling.decode(errors="replace").lower()
                if word and word not in kept and (place < COMMON_WORDS_KEPT or word in in_corpus):
                    kept[word] = np.frombuffer(numbers, "<f4") if is_binary else np.array(numbers, np.float32)
    except (OSError, ValueError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(
            f"{path} cannot be read as word vectors ({str(error)[:100]}); "
            "give word2vec's text format, or its binary one with the ending .bin."
        ) from error
    if in_corpus.isdisjoint(kept):
        raise InputError(f"{path} holds no word of the training data; choose another file.")
    return WordVectors(list(kept), np.stack(list(kept.values())))


def _entries(file: IO[bytes], is_binary: bool) -> Iterator[tuple[bytes, Any]]:
    """Yield each word with its numbers, unparsed, since most words of a large file are not wanted."""
    first = file.readline(1_000_000)
    if header := re.fullmatch(rb"(\d+) (\d+)\s*", first):
        count, size, lines = int(header[1]), int(header[2]), iter(file)
    else:
        count, size, lines = 0, len(first.split()) - 1, chain([first], file)
    if not 0 < size <= 100_000 or (is_binary and not header):
        raise ValueError("its first line is neither a word with its vector nor two numbers")
    wanted = min(count or MOST_WORDS_READ, MOST_WORDS_READ)
    entries = (
        _binary_entries(file, size)
        if is_binary
        else (_text_entry(line, size) for line in lines if line.strip())
    )
    read = 0
    for entry in islice(entries, wanted):
        read += 1
        yield entry
    if count and read < wanted:
        raise EOFError(f"it ends after {read:,} of its {count:,} words")


def _binary_entries(file: IO[bytes], size: int) -> Iterator[tuple[bytes, bytes]]:
    while True:
        word = b"".join(takewhile(bool, iter(lambda: file.read(1), b" ")))
        if len(numbers := file.read(4 * size)) < 4 * size:
            return
        yield word.lstrip(b"\n"), numbers


def _text_entry(line: bytes, size: int) -> tuple[bytes, list[bytes]]:
    word, *numbers = line.rstrip().rsplit(b" ", size)  # some of GloVe's words hold a space
    if len(numbers) < size:
        raise ValueError(f"a line has {len(numbers)} numbers, where {size} are needed")
    return word, numbers
