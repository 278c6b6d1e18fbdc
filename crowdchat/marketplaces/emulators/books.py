"""What every emulator keeps: who holds which place, and the cents that each worker has received."""

import secrets
import threading
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

Json = dict[str, Any]


class ApiError(Exception):
    def __init__(self, message: Any, code: str = "", status: int = 400) -> None:
        self.message, self.code, self.status = message, code, status


class NotForYou(Exception):
    """What a worker is told when they cannot do something."""


@dataclass
class Place:
    listing: str
    id: str
    worker: str
    status: str
    taken_at: datetime
    submitted_at: datetime | None = None
    details: Json = field(default_factory=dict)


@dataclass(frozen=True)
class Payment:
    worker: str
    place: str
    kind: str  # reward or bonus
    amount: int
    fee: int
    at: datetime
    reason: str = ""


@dataclass(frozen=True)
class Task:
    id: str
    title: str
    description: str
    reward: int
    places: int


class Books(ABC):
    """Callers hold `lock`."""

    label: str
    holding: str  # the status of a place that is taken and not submitted
    hand_in_route: str  # the method and path by which a worker submits
    is_framed = False
    has_inbox = False

    def __init__(self, balance: int, currency: str = "USD") -> None:
        self.balance, self.currency = balance, currency
        self.lock = threading.RLock()
        self.secret = f"emulated{secrets.token_hex(8)}"
        self.worker_site = ""
        self.places: dict[str, Place] = {}
        self.payments: list[Payment] = []
        self.messages: list[tuple[str, str]] = []
        self.ahead = timedelta()  # of the real clock

    @property
    def now(self) -> datetime:
        return datetime.now(UTC) + self.ahead

    def received(self) -> Counter[str]:
        with self.lock:
            self.catch_up()
            totals: Counter[str] = Counter()
            for payment in self.payments:
                totals[payment.worker] += payment.amount
            return totals

    def spent(self) -> int:
        return sum(payment.amount + payment.fee for payment in self.payments)

    def places_in(self, listing: str) -> list[Place]:
        return [place for place in self.places.values() if place.listing == listing]

    def places_with(self, *statuses: str) -> list[Place]:
        return [place for place in self.places.values() if place.status in statuses]

    def held_by(self, worker: str) -> list[Place]:
        return [place for place in self.places_with(self.holding) if place.worker == worker]

    @abstractmethod
    def environment(self, endpoint: str) -> dict[str, str]:
        """Return the variables that point crowdchat here."""

    @abstractmethod
    def catch_up(self) -> None:
        """Do what the passing of time does."""

    @abstractmethod
    def tasks_for(self, worker: str) -> list[Task]:
        """Return the listings that this worker could take now."""

    @abstractmethod
    def title_of(self, listing: str) -> str:
        """Return the title of a listing."""

    @abstractmethod
    def accept(self, worker: str, listing: str) -> Place:
        """Give the worker a place, or raise NotForYou."""

    @abstractmethod
    def address_of(self, listing: str, place: Place | None) -> str:
        """Return where the worker is sent; without a place, to preview."""

    @abstractmethod
    def hand_in(self, worker: str, fields: dict[str, str]) -> Place:
        """Take a submission, or raise NotForYou. From a frame, the worker is not known."""

    @abstractmethod
    def give_up(self, place: Place, *, timed_out: bool = False) -> None:
        """Have the worker return the place, or let its time run out."""

    def write_to_researcher(self, place: Place, text: str) -> None:
        """Keep a worker's message, if the class `has_inbox`."""
        return


def check(condition: object, message: Any, code: str = "", status: int = 400) -> None:
    if not condition:
        raise ApiError(message, code, status)


def is_secure(url: str) -> bool:
    """The real services want https. For local trials, this machine's own address passes too."""
    return url.startswith(("https://", "http://127.0.0.1:", "http://localhost:"))
