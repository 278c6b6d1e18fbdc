"""What a higher app provides to become a stage of a study. CROWDCHAT_STAGES names the classes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.module_loading import import_string
from django.utils.safestring import SafeString

from crowdchat.studies.settings import Section

if TYPE_CHECKING:
    from crowdchat.corpus.models import Image
    from crowdchat.studies.models import Participation, Study, StudyVersion


class Stage(ABC):
    name: str  # also its section of the study file
    settings_model: type[Section]

    @abstractmethod
    def check(self, section: Any, image_count: int) -> None:
        """Raise InputError if a new study with at most this many images could not be done."""

    @abstractmethod
    def prepare(self, study: "Study", images: Sequence["Image"]) -> None:
        """Take up the study's newest version, or raise InputError. Called with the study locked."""

    @abstractmethod
    def needs_workers(self, study: "Study") -> bool: ...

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
    return [import_string(path)() for path in settings.CROWDCHAT_STAGES]


def stage_named(name: str) -> Stage:
    return next(stage for stage in all_stages() if stage.name == name)
