"""The emulated MTurk's HITs and assignments, and what workers do with them."""

import operator
import secrets
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from urllib.parse import urlencode

from crowdchat.marketplaces.emulators.books import Books, Json, NotForYou, Payment, Place, Task, check

# What every emulated worker's record shows: percent approved, HITs approved, country, adult.
PROFILE: Json = {
    "000000000000000000L0": 99,
    "00000000000000000040": 1000,
    "00000000000000000071": "US",
    "00000000000000000060": 1,
}
MASTERS = ("2F1QJWKUDD8XADTFD2Q0G6UTO95ALH", "2ARFPLSP75KLA8M8DH1HTEQVJT3SY6")
COMPARISONS = {
    **{"LessThan": operator.lt, "LessThanOrEqualTo": operator.le, "GreaterThan": operator.gt},
    **{"GreaterThanOrEqualTo": operator.ge, "EqualTo": operator.eq, "NotEqualTo": operator.ne},
}


def new_id() -> str:
    return f"3{secrets.token_hex(15)[:29].upper()}"


@dataclass
class Hit:
    id: str
    request: Json
    url: str
    reward: int
    places: int
    created_at: datetime
    expires_at: datetime
    returned_ids: list[str] = field(default_factory=list)  # each goes to the next worker

    @property
    def fee(self) -> int:
        needed = [each["QualificationTypeId"] for each in self.request.get("QualificationRequirements", [])]
        percent = (40 if self.places >= 10 else 20) + 5 * any(each in MASTERS for each in needed)
        return max(1, round(self.reward * percent / 100))


class MTurkBooks(Books):
    label, holding, is_framed = "MTurk", "Accepted", True
    hand_in_route = "POST /mturk/externalSubmit"

    def __init__(self, balance: int) -> None:
        super().__init__(balance)
        self.hits: dict[str, Hit] = {}
        self.qualification_types: dict[str, tuple[str, datetime]] = {}  # each with its name and birth
        self.qualifications: dict[tuple[str, str], int] = {}  # by worker and type
        self.blocked: dict[str, str] = {}
        self.tokens: dict[tuple[str, str], tuple[datetime, str]] = {}

    def environment(self, endpoint: str) -> dict[str, str]:
        return {
            "CROWDCHAT_MTURK_ENDPOINT_URL": endpoint,
            "CROWDCHAT_MTURK_WORKER_URL": self.worker_site,
            "AWS_ACCESS_KEY_ID": self.secret,
            "AWS_SECRET_ACCESS_KEY": f"{self.secret}secret",
            "AWS_SESSION_TOKEN": "",
        }

    def catch_up(self) -> None:
        now = self.now
        for place in self.places_with("Accepted", "Submitted"):
            hit = self.hits[place.listing]
            approval_delay = timedelta(seconds=hit.request.get("AutoApprovalDelayInSeconds", 2_592_000))
            if place.submitted_at is None:
                if now - place.taken_at > timedelta(seconds=hit.request["AssignmentDurationInSeconds"]):
                    self.give_up(place)
            elif now - place.submitted_at > approval_delay:
                place.status = "Approved"
                self.pay(place, "reward", hit.reward, hit.fee, may_overdraw=True)

    def pay(
        self, place: Place, kind: str, amount: int, fee: int, reason: str = "", *, may_overdraw: bool = False
    ) -> None:
        check(
            may_overdraw or amount + fee <= self.balance,
            "This Requester has insufficient funds in their account to complete this transaction.",
            "InsufficientFunds",
        )
        self.balance -= amount + fee
        self.payments.append(Payment(place.worker, place.id, kind, amount, fee, self.now, reason))

    def free_in(self, hit: Hit) -> int:
        return hit.places - len(self.places_in(hit.id)) if hit.expires_at > self.now else 0

    def tasks_for(self, worker: str) -> list[Task]:
        taken = {place.listing for place in self.places.values() if place.worker == worker}
        return [
            Task(hit.id, hit.request["Title"], hit.request["Description"], hit.reward, self.free_in(hit))
            for hit in self.hits.values()
            if hit.id not in taken
            and worker not in self.blocked
            and all(self._meets(worker, each) for each in hit.request.get("QualificationRequirements", []))
            and self.free_in(hit)
        ]

    def title_of(self, listing: str) -> str:
        return str(self.hits[listing].request["Title"])

    def accept(self, worker: str, listing: str) -> Place:
        if listing not in [task.id for task in self.tasks_for(worker)]:
            raise NotForYou("There are no more of these HITs available to you.")
        hit = self.hits[listing]
        id = hit.returned_ids.pop() if hit.returned_ids else new_id()
        self.places[id] = Place(listing, id, worker, "Accepted", self.now)
        return self.places[id]

    def address_of(self, listing: str, place: Place | None) -> str:
        url, query = self.hits[listing].url, {"assignmentId": "ASSIGNMENT_ID_NOT_AVAILABLE", "hitId": listing}
        if place:
            query |= {"assignmentId": place.id, "workerId": place.worker, "turkSubmitTo": self.worker_site}
        return f"{url}{'&' if '?' in url else '?'}{urlencode(query)}"

    def give_up(self, place: Place, *, timed_out: bool = False) -> None:
        del self.places[place.id]
        self.hits[place.listing].returned_ids.append(place.id)

    def hand_in(self, worker: str, form: dict[str, str]) -> Place:
        place = self.places.get(form.get("assignmentId", ""))
        answers = {name: value for name, value in form.items() if name not in ("assignmentId", "hitId")}
        if place is None or place.status != "Accepted" or not answers:
            raise NotForYou("There was a problem submitting your results for this HIT.")
        place.status, place.submitted_at, place.details["answers"] = "Submitted", self.now, answers
        return place

    def _meets(self, worker: str, requirement: Json) -> bool:
        kind, comparator = requirement["QualificationTypeId"], requirement["Comparator"]
        has = PROFILE.get(kind, self.qualifications.get((worker, kind)))
        if comparator in ("Exists", "DoesNotExist") or has is None:
            return bool((has is None) == (comparator == "DoesNotExist"))
        values = requirement.get("IntegerValues") or [each["Country"] for each in requirement["LocaleValues"]]
        if comparator in ("In", "NotIn"):
            return bool((has in values) == (comparator == "In"))
        return bool(COMPARISONS[comparator](has, values[0]))
