"""What a higher app provides to put a model in a seat. CROWDCHAT_PARTNERS names it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.conf import settings
from django.utils.module_loading import import_string

from crowdchat.corpus.models import Image

Written = Sequence[str | dict[str, Any]]  # systems, as a study file lists them


@dataclass(frozen=True)
class Cue:
    """All that a model is told when its turn comes, which is what a worker in its seat would see."""

    role: str
    caption: str
    turns: tuple[str, ...]
    prompt: str
    picture: str  # the hash of its pixels; empty for a seat that may not see it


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
    def load(self, spec: dict[str, Any]) -> Callable[[Cue], str]:
        """Slow. What it returns is called from several threads at once."""


def partners() -> Partners:
    found: Partners = import_string(settings.CROWDCHAT_PARTNERS)()
    return found
