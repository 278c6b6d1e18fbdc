"""Two rankers that learn nothing about the question, to compare others with. They need no torch."""

from collections import Counter
from collections.abc import Callable, Iterable
from random import Random

from crowdchat.corpus.dialogs.options import plain
from evaluation.scoring.recall import ranks_from
from evaluation.systems.baselines.items import Item

COUNTING_SYSTEMS = ("frequency", "random")


def counting_ranker(answers: Iterable[str], seed: int) -> Callable[[Item], list[int]]:
    """By how often each option is among `answers`. Ties fall by lot, so with none it is random."""
    uses = Counter(map(plain, answers))

    def rank(item: Item) -> list[int]:
        chance = Random(f"{seed}:{item.id}")
        return ranks_from([uses[plain(option)] + chance.random() for option in item.options])

    return rank
