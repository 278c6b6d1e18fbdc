import math
import random
from itertools import product

import numpy as np
import pytest

from evaluation.scoring.smoothed import smoothed_bleu
from evaluation.systems.baselines.reranking import Reranker, count_verbs, tune_reranker

pytestmark = pytest.mark.models


def n_best(*pairs):
    return [(text.split(), score) for text, score in pairs]


@pytest.mark.parametrize(
    ("text", "verbs"),
    [("nice dog", 0), ("did you get hurt ?", 3), ("who's winning ?", 2), ("i don't know", 2)],
)
def test_verbs_are_counted_through_contractions(text, verbs):
    assert count_verbs(text) == verbs


def test_the_terms_are_those_of_equation_1():
    reranker = Reranker(9, {"where is this ?": 9}, (1, 0, 0))
    hypotheses = n_best(("where is this ?", -1), ("did he win ?", -3))
    assert reranker.terms(hypotheses, added=1).tolist() == [[-1, 0, 4, 1], [-3, math.log(10), 4, 2]]
    assert reranker.choose(hypotheses) == 1
    assert Reranker(9, reranker.frequencies, (0.5, 0, 0)).choose(hypotheses) == 0


def test_tuning_learns_to_pass_over_a_generic_line():
    own = [f"what about w{n} ?" for n in range(30)]
    lists = [
        n_best(("where is this ?", -1), (text, -2), (f"blue x{n} y{n} z", -9)) for n, text in enumerate(own)
    ]
    reranker = tune_reranker(lists, [[text.split()] for text in own])
    assert (reranker.lists, reranker.frequencies["where is this ?"]) == (30, 30)
    assert reranker.choose(n_best(("where is this ?", -1), ("what about us ?", -2), ("blue a b c", -9))) == 1


@pytest.mark.parametrize("seed", range(8))
def test_tuning_never_lowers_the_bleu_of_its_own_data(seed):
    chance = random.Random(seed)
    texts = [" ".join(letters) for size in (1, 2, 3, 4) for letters in product("abc", repeat=size)]
    lists = [
        n_best(*zip(chance.sample(texts, 6), [-1, -1.2, -2, -2.1, -3, -3.5], strict=True)) for _ in range(20)
    ]
    references = [
        [(found[0][0] if chance.random() < 0.5 else chance.choice(texts).split())] for found in lists
    ]
    reranker = tune_reranker(lists, references)
    first = [found[0][0] for found in lists]
    chosen = [found[np.argmax(reranker.terms(found, added=0) @ [1, *reranker.weights])][0] for found in lists]
    assert sum(map(smoothed_bleu, chosen, references)) >= sum(map(smoothed_bleu, first, references))


def test_tuning_that_finds_no_better_hypothesis_changes_nothing():
    assert list(tune_reranker([n_best(("a", -1), ("b", -2))], [[["c"]]]).weights) == [0, 0, 0]


def test_the_models_own_order_is_never_turned_upside_down():
    lists = [n_best((f"x{n} y", -1), (f"w{n} z", -5)) for n in range(20)]
    reranker = tune_reranker(lists, [[[f"w{n}", "z"]] for n in range(20)])
    assert all(map(math.isfinite, reranker.weights))
    assert reranker.choose(lists[0]) == 0
