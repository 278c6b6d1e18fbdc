"""First come, first served."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def match_in_order(queue: Iterable[T], may_meet: Callable[[T, T], bool]) -> Iterator[tuple[T, T]]:
    """Pair the longest waiting with the next whom they may meet. Whoever has nobody holds nobody up."""
    waiting = list(queue)
    while waiting:
        first = waiting.pop(0)
        for place, other in enumerate(waiting):
            if may_meet(first, other):
                yield first, waiting.pop(place)
                break
