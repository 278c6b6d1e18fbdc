"""The emulated Prolific's studies and submissions, and what participants do with them."""

import re
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from html import unescape
from statistics import median

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from crowdchat.marketplaces.emulators.books import Books, Json, NotForYou, Payment, Place, Task

WORKSPACE, PROJECT = "emulated", "emulated"
FEE_RATE = 0.4  # a third, with 20% VAT on that
MINIMUM_WAGE = {"GBP": 600, "USD": 800}
DEVICES = ("desktop", "tablet", "mobile")
HEAD_START = timedelta(minutes=10)  # that newcomers to Prolific have, unless a study turns it off
TOKEN_LASTS = timedelta(minutes=2)
AUTO_APPROVAL = timedelta(days=21)
TAKES_A_PLACE = ("RESERVED", "ACTIVE", "AWAITING REVIEW", "APPROVED")


def new_id() -> str:
    return secrets.token_hex(12)


def fee_on(cents: float) -> int:
    return round(cents * FEE_RATE)


@dataclass
class Batch:
    rows: list[tuple[Place, int]]

    @property
    def amount(self) -> int:
        return sum(cents for _, cents in self.rows)


class ProlificBooks(Books):
    label, holding = "Prolific", "ACTIVE"
    hand_in_route, has_inbox = "GET /submissions/complete", True

    def __init__(self, balance: int, currency: str = "USD") -> None:
        super().__init__(balance, currency)
        self.studies: dict[str, Json] = {}
        self.batches: dict[str, Batch] = {}
        self.paying: list[tuple[datetime, Batch]] = []  # each with when it arrives
        self.bonus_delay = timedelta(seconds=0.2)
        self.quoted_fee_rate = FEE_RATE  # the calculator's, which may lack the workspace's VAT
        self.published_at: dict[str, datetime] = {}
        self.veterans: set[str] = set()  # participants who have taken many studies
        self.devices: dict[str, str] = {}  # by participant; a desktop otherwise
        self.pool = 120_000  # participants who pass every filter that is not a list of people
        self.unread: list[Json] = []

    @cached_property
    def signing_key(self) -> rsa.RSAPrivateKey:
        return rsa.generate_private_key(65537, 2048)

    def environment(self, endpoint: str) -> dict[str, str]:
        return {
            "CROWDCHAT_PROLIFIC_ENDPOINT_URL": endpoint,
            "CROWDCHAT_PROLIFIC_WORKER_URL": self.worker_site,
            "CROWDCHAT_PROLIFIC_TOKEN": self.secret,
        }

    def catch_up(self) -> None:
        now = self.now
        while self.paying and self.paying[0][0] <= now:
            rows = self.paying.pop(0)[1].rows
            self.payments += [
                Payment(place.worker, place.id, "bonus", cents, fee_on(cents), now) for place, cents in rows
            ]
        for place in self.places_with("ACTIVE", "AWAITING REVIEW"):
            allowed = timedelta(minutes=self.studies[place.listing]["maximum_allowed_time"])
            if place.submitted_at is None:
                if now - place.taken_at > allowed:
                    self.give_up(place, timed_out=True)
            elif now - place.submitted_at > AUTO_APPROVAL:
                self.approve(place)

    @property
    def available(self) -> int:
        """A published study's rewards are set aside."""
        held = 0
        for study in self.studies.values():
            unpaid = sum(place.status in TAKES_A_PLACE[:-1] for place in self.places_in(study["id"]))
            unpaid += self.free_in(study) if study["status"] in ("ACTIVE", "PAUSED") else 0
            held += unpaid * (study["reward"] + fee_on(study["reward"]))
        return self.balance - held

    def free_in(self, study: Json) -> int:
        taken = sum(each.status in TAKES_A_PLACE for each in self.places_in(study["id"]))
        return int(study["total_available_places"]) - taken

    def set_status(self, place: Place, status: str) -> None:
        study = self.studies[place.listing]
        was_full, place.status = not self.free_in(study), status
        statuses = {each.status for each in self.places_in(place.listing)}
        if study["status"] == "ACTIVE" and not self.free_in(study) and "ACTIVE" not in statuses:
            study["status"] = "AWAITING REVIEW"
        if study["status"] == "AWAITING REVIEW" and was_full and self.free_in(study):
            study["status"] = "PAUSED"
        if study["status"] == "AWAITING REVIEW" and "AWAITING REVIEW" not in statuses:
            study["status"] = "COMPLETED"

    def with_pay(self, study: Json) -> Json:
        """The study, with its reward over the median time taken. Bonuses do not count."""
        times = [
            (place.submitted_at - place.taken_at).total_seconds()
            for place in self.places_in(study["id"])
            if place.submitted_at and place.status in ("AWAITING REVIEW", "APPROVED")
        ]
        hourly = study["reward"] * 3600 / max(1, median(times)) if times else 0
        return study | {
            "average_reward_per_hour": round(hourly, 2),
            "is_underpaying": hourly < MINIMUM_WAGE[self.currency] if times else None,
        }

    def write_to_researcher(self, place: Place, text: str) -> None:
        sent = {"sender_id": place.worker, "body": text, "sent_at": self.now.isoformat()}
        self.unread.append(sent | {"data": {"study_id": place.listing}})

    def approve(self, place: Place) -> None:
        reward = self.studies[place.listing]["reward"]
        self.balance -= reward + fee_on(reward)
        self.payments.append(Payment(place.worker, place.id, "reward", reward, fee_on(reward), self.now))
        self.set_status(place, "APPROVED")

    def tasks_for(self, worker: str) -> list[Task]:
        been_in = {place.listing for place in self.places.values() if place.worker == worker}
        return [
            Task(id, study["name"], _as_text(study["description"]), study["reward"], self.free_in(study))
            for id, study in self.studies.items()
            if study["status"] == "ACTIVE"
            and id not in been_in
            and _is_eligible(study, worker, been_in)
            and self._is_shown_to(worker, study)
            and self.free_in(study)
        ]

    def _is_shown_to(self, worker: str, study: Json) -> bool:
        is_held_back = (
            worker in self.veterans
            and study.get("naivety_distribution_rate") != 0
            and self.now - self.published_at[study["id"]] < HEAD_START
        )
        fits = self.devices.get(worker, "desktop") in (study.get("device_compatibility") or DEVICES)
        return fits and not is_held_back

    def title_of(self, listing: str) -> str:
        return str(self.studies[listing]["name"])

    def accept(self, worker: str, listing: str) -> Place:
        if listing not in [task.id for task in self.tasks_for(worker)]:
            raise NotForYou("This study has no place for you.")
        place = Place(listing, new_id(), worker, "ACTIVE", self.now)
        self.places[place.id] = place
        return place

    def address_of(self, listing: str, place: Place | None) -> str:
        if place is None:
            raise NotForYou("A study cannot be previewed.")
        study = self.studies[listing]
        ids = {"PROLIFIC_PID": place.worker, "STUDY_ID": listing, "SESSION_ID": place.id}
        url = re.sub(r"\{\{%(\w+)%\}\}", lambda found: ids[found[1]], study["external_study_url"])
        if not study.get("is_external_study_url_secure"):
            return url
        claims = {
            "iss": "https://www.prolific.com",
            "aud": url,
            "sub": place.id,
            "exp": self.now + TOKEN_LASTS,
        }
        claims["prolific"] = ids | {"workspace_id": WORKSPACE}
        token = jwt.encode(claims, self.signing_key, "RS256", {"kid": self.secret[-6:]})
        return f"{url}{'&' if '?' in url else '?'}prolific_token={token}"

    def give_up(self, place: Place, *, timed_out: bool = False) -> None:
        self.set_status(place, "TIMED-OUT" if timed_out else "RETURNED")

    def hand_in(self, worker: str, fields: dict[str, str]) -> Place:
        return self.complete(worker, fields.get("cc", ""))

    def complete(self, worker: str, code: str) -> Place:
        held = self.held_by(worker)
        if not held:
            raise NotForYou("You have no active submission.")
        place = held[-1]
        codes = {each["code"]: each["actions"] for each in self.studies[place.listing]["completion_codes"]}
        actions = {each["action"]: each for each in codes.get(code, [])}
        place.submitted_at, place.details["code"] = self.now, code or "NOCODE"
        if "REQUEST_RETURN" in actions:
            self.ask_back(place, actions["REQUEST_RETURN"]["return_reason"])
        if "AUTOMATICALLY_APPROVE" in actions:
            self.approve(place)
        else:
            self.set_status(place, "AWAITING REVIEW")
        return place

    def ask_back(self, place: Place, reason: str) -> None:
        place.details["return_requested"] = self.now.isoformat()
        self.messages.append((place.worker, f"Please return your submission: {reason}"))


def _is_eligible(study: Json, worker: str, been_in: set[str]) -> bool:
    """Emulated participants pass every filter that is not a list of people or studies."""
    lists = {each["filter_id"]: each.get("selected_values", []) for each in study.get("filters", [])}
    is_barred = worker in lists.get("custom_blocklist", [])
    is_barred |= not been_in.isdisjoint(lists.get("previous_studies_blocklist", []))
    return worker in lists.get("custom_allowlist", [worker]) and not is_barred


def _as_text(html: str) -> str:
    return unescape(re.sub("<.*?>", " ", html))
