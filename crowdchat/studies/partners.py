"""What a higher app provides to put a model in a seat. CROWDCHAT_PARTNERS names it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from django.conf import settings
from django.utils.module_loading import import_string
from numpy.typing import ArrayLike, NDArray

from crowdchat.corpus.models import Image
from crowdchat.errors import InputError

Written = Sequence[str | dict[str, Any]]  # systems, as a study file lists them


@dataclass(frozen=True)
class Cue:
    """All that a model is told when its turn comes, which is what a worker in its seat would see."""

    role: str
    caption: str
    turns: tuple[str, ...]
    prompt: str
    picture: str  # the hash of its pixels; empty for a seat that may not see it
    shown: tuple[str, ...] = ()  # in a search, the same for each image shown so far


@dataclass(frozen=True)
class Guess:
    """A finder's turn: how well each of these images fits what was said."""

    images: NDArray[np.int64]  # their ids
    scores: ArrayLike
    is_ranking: bool = True  # of the whole gallery, and not just a choice

    def judge(self, shown: Sequence[int], target: int) -> tuple[int, int | None]:
        """The best image not yet shown, and the target's rank among those. A tie goes against the target."""
        scores = np.asarray(self.scores)
        if scores.shape != self.images.shape or scores.dtype.kind not in "fiu" or np.isnan(scores).any():
            raise InputError("It did not give one number for each image of the gallery.")
        is_new = ~np.isin(self.images, shown)
        images, scores = self.images[is_new], scores[is_new]
        if not len(images):
            raise InputError("It chose an image that had been shown already.")
        best, own = int(images[scores.argmax()]), scores[images == target]
        if not (self.is_ranking and len(own)):
            return best, None
        return best, 1 if best == target else int((scores >= own[0]).sum())


Reply = Callable[[Cue], str | Guess]


@dataclass(frozen=True)
class Partner:
    name: str
    spec: dict[str, Any]  # JSON, which `load` takes
    note: str = ""  # for the researcher
    stamp: str = ""  # changes with its files, so that it is loaded again


class Partners(ABC):
    @abstractmethod
    def resolve(self, systems: Written, role: str, folder: Path, images: Sequence[Image]) -> list[Partner]:
        """Raises InputError unless each can play the role. Paths start from `folder`."""

    @abstractmethod
    def check_upload(self, systems: Written) -> None:
        """As a stage's."""

    @abstractmethod
    def for_rehearsal(self, systems: Written) -> Written:
        """Those that a throwaway home can run, and stand-ins for the rest."""

    @abstractmethod
    def load(self, spec: dict[str, Any]) -> Reply:
        """Slow. What it returns is called from several threads at once."""


def partners() -> Partners:
    found: Partners = import_string(settings.CROWDCHAT_PARTNERS)()
    return found
