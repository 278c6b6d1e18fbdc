"""word2vec for vt-ret: trained on the corpus, or loaded from the researcher's file."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crowdchat.errors import InputError
from evaluation.systems.baselines.monitor import Monitor

SIZE = 100
MOST_WORDS_READ = 500_000  # such files list their words by frequency
COMMON_WORDS_KEPT = 100_000  # besides those of the corpus
TOKENS_WANTED = 2_000_000  # a small corpus is read more often, up to 50 times

Sentences = Sequence[Sequence[str]]


class WordVectors:
    def __init__(self, words: Sequence[str], vectors: NDArray[Any]) -> None:
        self.words, self.vectors = list(words), vectors.astype(np.float16)
        self._numbers = {word: number for number, word in enumerate(words)}

    def mean(self, tokens: Sequence[str]) -> NDArray[np.float32] | None:
        known = [self._numbers[token] for token in tokens if token in self._numbers]
        return np.asarray(self.vectors[known].astype(np.float32).mean(0)) if known else None


def train_word_vectors(sentences: Sentences, seed: int, monitor: Monitor) -> WordVectors:
    from gensim.models import Word2Vec
    from gensim.models.callbacks import CallbackAny2Vec

    epochs = min(50, max(5, TOKENS_WANTED // sum(map(len, sentences))))
    finished = iter(range(1, epochs + 1))
    watcher = CallbackAny2Vec()
    watcher.on_epoch_end = lambda model: monitor.progress("Word vectors", next(finished), epochs)
    # With more than one worker, the same seed would not give the same vectors.
    options = {"sg": 1, "min_count": 1, "workers": 1, "seed": seed, "callbacks": [watcher]}
    trained = Word2Vec(sentences, vector_size=SIZE, epochs=epochs, **options).wv
    return WordVectors(trained.index_to_key, trained.vectors)


def load_word_vectors(path: Path, sentences: Sentences) -> WordVectors:
    """word2vec's binary (.bin) or text format, or GloVe's, which has no first line; any may be gzipped."""
    from gensim.models import KeyedVectors
    from gensim.utils import open as open_compressed

    try:
        with open_compressed(str(path), "rb") as file:
            has_header = re.fullmatch(rb"\d+ \d+\s*", file.readline(100))
        options = {
            "binary": ".bin" in path.name.lower(),
            "no_header": not has_header,
            "unicode_errors": "replace",
        }
        loaded = KeyedVectors.load_word2vec_format(str(path), limit=MOST_WORDS_READ, **options)
    except (OSError, ValueError, EOFError, TypeError, NotImplementedError) as error:
        raise InputError(
            f"{path} cannot be read as word vectors ({str(error)[:100]}); "
            "give word2vec's text format, or its binary one with the ending .bin."
        ) from error
    in_corpus = {token for sentence in sentences for token in sentence}
    places: dict[str, int] = {}
    for word, place in loaded.key_to_index.items():
        if word and (place < COMMON_WORDS_KEPT or word.lower() in in_corpus):
            places.setdefault(word.lower(), place)
    if in_corpus.isdisjoint(places):
        raise InputError(f"{path} holds no word of the training data; choose another file.")
    return WordVectors(list(places), loaded.vectors[list(places.values())])
