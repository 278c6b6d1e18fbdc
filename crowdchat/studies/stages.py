"""What a higher app provides to become a stage of a study."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from itertools import takewhile
from typing import TYPE_CHECKING, Any, Protocol

from django.http import HttpRequest, HttpResponse
from django.utils.safestring import SafeString

from crowdchat.hooks import Registry
from crowdchat.sections import Section
from crowdchat.studies.results import Pace
from crowdchat.studies.settings import Quiz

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


@dataclass(frozen=True)
class Rates:
    """What a stage pays for one unit of work, in minor units."""

    unit: str
    pay: int
    most_per_worker: int | None
    units_for_base: int = 1
    workers_per_unit: int = 1
    per_minute_waiting: int = 0
    waiting_cap: int = 0
    repeats_partners: bool = True

    @property
    def at_stake(self) -> int:
        """The most that a newcomer can earn, the base apart, before the budget is asked again."""
        return self.at_stake_in(1)

    def at_stake_in(self, units: int) -> int:
        return units * self.pay + self.waiting_cap


@dataclass(frozen=True)
class Demand:
    """How many workers a stage could use just now."""

    units: int | None  # that nobody has in hand; None for no limit
    workers: int | None  # at once, with those who are there
    working: int
    stranded: int = 0  # waiting for a partner whom only a newcomer can be
    most_for_one: int | None = None  # of the units, how many one worker could be given


@dataclass(frozen=True)
class Progress:
    left: int | None  # units of work; None for no limit
    recent: int  # done since the time that was asked about
    first_recent_at: datetime | None


@dataclass(frozen=True)
class WaitingTask:
    """Paid work for someone who is waiting, as a page to be framed."""

    path: str
    title: str
    pay: str


@dataclass(frozen=True)
class FormField:
    """A key of the study file that the console's form has a field for."""

    key: str
    label: str
    help: str = ""
    choices: Sequence[str] = ()
    start: Any = None  # in a new study, in place of the key's default


Preview = Callable[[HttpRequest], HttpResponse]


class Phase(IntEnum):
    """When a stage runs. The stages of one phase belong to one app, and run in the order it adds them."""

    CHAT = 1
    COLLECT = 2  # adds to the dataset, so it comes before any model is run
    GENERATE = 3
    JUDGE = 4
    REPORT = 5


class Stage(ABC):
    name: str  # also its section of the study file
    phase: Phase
    label: str
    summary: str  # for a researcher who is choosing stages
    knobs: Sequence[FormField] = ()
    settings_model: type[Section]
    is_optional = False  # whether the study file needs its section for the stage to exist
    protocol = ""  # the only one whose conversations it can work on, if there is such a limit

    @abstractmethod
    def is_used(self, version: "StudyVersion") -> bool: ...

    def complete(self, values: dict[str, Any]) -> None:
        """Give other sections of the study file the defaults that this one implies."""
        return

    def for_rehearsal(self, section: Any) -> dict[str, Any] | None:
        """The section as a throwaway home can run it, or None if it cannot."""
        return dict(section.model_dump(mode="json", exclude_unset=True))

    def check_upload(self, section: Any) -> None:
        """Raise InputError if it would reach beyond the study's folder, which the console may not."""
        return

    def spends_money(self, version: "StudyVersion") -> bool:
        return False

    def obstacle(self, status: dict[str, Any]) -> str:
        """What keeps it from going on until a person acts, with the remedy."""
        return ""

    def follow_go_ahead(self, study: "Study") -> None:
        """It has just been given one. The study is locked."""
        return

    def hands_on(self, study: "Study") -> dict[str, Any]:
        """Inputs for the later stages."""
        return {}

    def check(self, section: Any, image_count: int) -> None:
        """Raise InputError if a new study with at most this many images could not be done."""
        return

    @abstractmethod
    def prepare(self, study: "Study", file: "StudyFile", images: Sequence["Image"]) -> None:
        """Take up the study's newest version, used or not, or raise InputError. The study is locked."""

    @abstractmethod
    def is_done(self, study: "Study") -> bool:
        """Whether the next stage can begin."""

    @abstractmethod
    def status(self, study: "Study") -> dict[str, Any]: ...

    @abstractmethod
    def console_panel(self, study: "Study", status: dict[str, Any]) -> SafeString:
        """The status for the console's page."""

    @abstractmethod
    def describe(self, status: dict[str, Any]) -> list[tuple[str, str]]:
        """The status for a terminal, as (label, value)."""


class WorkerStage(Stage):
    """A stage that people do."""

    earning_kinds: tuple[str, ...]  # of the ledger entries that pay for its work

    def spends_money(self, version: "StudyVersion") -> bool:
        rates = self.rates(version)
        return bool(version.settings.pay.base or rates.at_stake)

    def is_waiting(self, participation: "Participation") -> bool:
        """Whether they have nothing to do just now but wait."""
        return False

    def offer_meanwhile(self, waiter: "Participation") -> WaitingTask | None:
        """For a worker of an earlier stage."""
        return None

    @abstractmethod
    def briefing(self, version: "StudyVersion") -> Briefing: ...

    @abstractmethod
    def needs_workers(
        self, study: "Study", worker: "Worker | None" = None, neighbours: Collection[int] = ()
    ) -> bool:
        """Whether there is work for a newcomer, or for this worker, who shares a network with these."""

    @abstractmethod
    def facts(self, version: "StudyVersion") -> list[tuple[str, str]]:
        """What a worker should know before starting, as (label, value)."""

    @abstractmethod
    def rates(self, version: "StudyVersion") -> Rates: ...

    @abstractmethod
    def pace(self, study: "Study") -> Pace:
        """Estimate how long a unit of its work takes, for wages and for the time that a listing states."""

    @abstractmethod
    def demand(self, study: "Study") -> Demand: ...

    @abstractmethod
    def is_earning(self, participation: "Participation") -> bool:
        """Whether they have work in hand that money is reserved for."""

    @abstractmethod
    def finish(self, participation: "Participation") -> None:
        """As if the worker had asked to, or raise Refusal."""

    @abstractmethod
    def count_unreviewed(self, participation: "Participation") -> int:
        """Their units of work that a release would hold, and that nobody has passed."""

    @abstractmethod
    def exclude_unreviewed(self, participation: "Participation") -> None:
        """Leave those out of the data, or raise InputError."""

    @abstractmethod
    def seconds_worked(self, study: "Study") -> dict[int, float]:
        """By participation, from the quiz on, with waiting and without breaks."""

    @abstractmethod
    def progress(self, study: "Study", since: datetime) -> Progress: ...

    @abstractmethod
    def live_panel(self, study: "Study") -> SafeString:
        """Who is at work just now. Its cost must not grow with the study."""

    @abstractmethod
    def worker_panel(self, participation: "Participation") -> SafeString:
        """One worker's work and quality signals."""

    @abstractmethod
    def previews(self, visitor: "Participation") -> dict[str, Preview]:
        """Each of its pages by title, for a participation that is not stored. They change nothing."""

    @abstractmethod
    def page(self, request: HttpRequest, participation: "Participation") -> HttpResponse:
        """What a personal link shows between the quiz and the completion code."""


STAGES = Registry[Stage](order=lambda stage: stage.phase)


def stages_of(version: "StudyVersion") -> list[Stage]:
    """In the order in which they run."""
    return [stage for stage in STAGES if stage.is_used(version)]


def stages_before(version: "StudyVersion", name: str) -> list[Stage]:
    return list(takewhile(lambda stage: stage.name != name, stages_of(version)))


def worker_stages_of(version: "StudyVersion") -> list[WorkerStage]:
    return [stage for stage in stages_of(version) if isinstance(stage, WorkerStage)]


def stage_named(name: str) -> WorkerStage:
    """The stage of a participation."""
    return next(stage for stage in STAGES if stage.name == name and isinstance(stage, WorkerStage))
