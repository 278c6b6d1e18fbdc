"""What a higher app provides to put a model in a seat."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crowdchat.corpus.models import Image
from crowdchat.corpus.outputs import Output
from crowdchat.errors import InputError
from crowdchat.hooks import Registry

Written = Sequence[str | dict[str, Any]]  # systems, as a study file lists them


@dataclass(frozen=True)
class TurnRequest:
    """All that a model is told when its turn comes, which is what a worker in its seat would see."""

    role: str
    caption: str
    turns: tuple[str, ...]
    prompt: str
    picture: str  # the hash of its pixels; empty for a seat that may not see it
    shown: tuple[str, ...]  # in a search, the same for each image shown so far
    seconds: int  # after which its reply is of no use


@dataclass(frozen=True)
class Guess:
    """A finder's turn: how well each of these images fits what was said."""

    images: NDArray[np.int64]  # their ids, in rising order
    scores: ArrayLike
    is_ranking: bool = True  # of the whole gallery, and not just a choice

    def judge(self, shown: Sequence[int], target: int) -> tuple[int, int | None]:
        """The best image not yet shown, and the target's rank among those. A tie goes against the target."""
        given = np.asarray(self.scores)
        if given.shape != self.images.shape or given.dtype.kind not in "fiub" or np.isnan(given.max()):
            raise InputError("It did not give one number for each image of the gallery.")
        scores = np.maximum(given, np.finfo(np.float32).min)  # a copy, in which only the shown are lower
        scores[self._places(shown)] = -np.inf
        if scores[best := int(scores.argmax())] == -np.inf:
            raise InputError("It chose an image that had been shown already.")
        chosen, own = int(self.images[best]), self._places([target])
        if not (self.is_ranking and len(own)):
            return chosen, None
        return chosen, 1 if chosen == target else int(np.count_nonzero(scores >= scores[own[0]]))

    def _places(self, ids: Sequence[int]) -> NDArray[np.intp]:
        nearest = np.searchsorted(self.images, ids).clip(max=len(self.images) - 1)
        places: NDArray[np.intp] = nearest[np.equal(self.images[nearest], ids)]
        return places


Reply = Callable[[TurnRequest], Output | Guess]


@dataclass(frozen=True)
class Partner:
    name: str
    spec: dict[str, Any]  # JSON, which `load` takes
    note: str = ""  # for the researcher
    stamp: str = ""  # changes with its files, so that it is loaded again


@dataclass(frozen=True)
class RatedSeat:
    """A system that has chatted in a study, so that ratings stand under its name."""

    spec: dict[str, Any]
    systems: Written  # all that the study listed at its latest chat


class Partners(ABC):
    @abstractmethod
    def resolve(
        self,
        systems: Written,
        role: str,
        folder: Path,
        images: Sequence[Image],
        rated: Mapping[str, RatedSeat],
    ) -> list[Partner]:
        """Return a partner for each system. Paths start from `folder`.

        Raises InputError if one cannot play the role, or is not the system that was rated under its name.
        """

    @abstractmethod
    def check_upload(self, systems: Written) -> None:
        """Raise InputError for a system that a study from the console may not use."""

    @abstractmethod
    def for_rehearsal(self, systems: Written) -> Written:
        """Return the systems that a throwaway home can run, and stand-ins for the rest."""

    @abstractmethod
    def load(self, spec: Mapping[str, Any]) -> Reply:
        """Load a system, which is slow. What it returns is called from several threads at once."""


PARTNERS = Registry[Partners](filled_in="systems.seats")
