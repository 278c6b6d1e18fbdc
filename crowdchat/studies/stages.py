"""What a higher app provides to become a stage of a study. CROWDCHAT_STAGES names their makers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, Protocol

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.module_loading import import_string
from django.utils.safestring import SafeString

from crowdchat.studies.settings import Quiz, Section

if TYPE_CHECKING:
    from crowdchat.corpus.models import Image
    from crowdchat.studies.models import Participation, Study, StudyVersion, Worker
    from crowdchat.studies.studyfile import StudyFile


class Briefing(Protocol):
    """What a worker is shown before a stage."""

    @property
    def title(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def instructions(self) -> str: ...
    @property
    def quiz(self) -> Quiz: ...


class Stage(ABC):
    name: str  # also its section of the study file
    settings_model: type[Section]
    is_optional = False  # whether the study file needs its section for the stage to exist

    @abstractmethod
    def is_used(self, version: "StudyVersion") -> bool: ...

    @abstractmethod
    def briefing(self, version: "StudyVersion") -> Briefing: ...

    def check(self, section: Any, image_count: int) -> None:
        """Raise InputError if a new study with at most this many images could not be done."""
        return

    @abstractmethod
    def prepare(self, study: "Study", file: "StudyFile", images: Sequence["Image"]) -> None:
        """Take up the study's newest version, used or not, or raise InputError. The study is locked."""

    @abstractmethod
    def needs_workers(self, study: "Study", worker: "Worker | None" = None) -> bool:
        """Whether there is work for a newcomer, or for this worker."""

    @abstractmethod
    def is_done(self, study: "Study") -> bool:
        """Whether the next stage can begin."""

    @abstractmethod
    def facts(self, version: "StudyVersion") -> list[tuple[str, str]]:
        """What a worker should know before starting, as (label, value)."""

    @abstractmethod
    def page(self, request: HttpRequest, participation: "Participation") -> HttpResponse:
        """What a personal link shows between the quiz and the completion code."""

    @abstractmethod
    def status(self, study: "Study") -> dict[str, Any]: ...

    @abstractmethod
    def console_panel(self, study: "Study", status: dict[str, Any]) -> SafeString:
        """The status for the console's page."""

    @abstractmethod
    def describe(self, status: dict[str, Any]) -> list[tuple[str, str]]:
        """The status for a terminal, as (label, value)."""


@cache
def all_stages() -> list[Stage]:
    return [stage for path in settings.CROWDCHAT_STAGES for stage in import_string(path)()]


def stages_of(version: "StudyVersion") -> list[Stage]:
    """In the order in which they run."""
    return [stage for stage in all_stages() if stage.is_used(version)]


def stage_named(name: str) -> Stage:
    return next(stage for stage in all_stages() if stage.name == name)
