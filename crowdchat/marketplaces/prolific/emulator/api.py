"""The emulated Prolific's API: the calls that crowdchat uses, with their documented rules."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from math import ceil, sqrt
from urllib.parse import urlencode

from jwt.algorithms import RSAAlgorithm

from crowdchat.marketplaces.emulators.books import ApiError, Json, Place, check, is_secure
from crowdchat.marketplaces.emulators.server import Api, Reply, Request
from crowdchat.marketplaces.prolific.emulator.books import (
    DEVICES,
    MINIMUM_WAGE,
    PROJECT,
    WORKSPACE,
    Batch,
    ProlificBooks,
    fee_on,
    new_id,
)

SMALLEST_POOL_SHOWN = 25
_ROUTES = {
    "GET /.well-known/study/jwks.json": "keys",
    "GET /api/v1/workspaces/(\\w+)/balance/": "balance",
    "POST /api/v1/study-cost-calculator/": "cost",
    "POST /api/v1/eligibility-count/": "count_eligible",
    "POST /api/v1/studies/": "create_study",
    "GET /api/v1/studies/(\\w+)/cost/": "study_cost",
    "GET /api/v1/projects/(\\w+)/studies/": "list_studies",
    "GET /api/v1/studies/(\\w+)/": "get_study",
    "PATCH /api/v1/studies/(\\w+)/": "change_study",
    "POST /api/v1/studies/(\\w+)/transition/": "move_study",
    "GET /api/v1/submissions/": "list_submissions",
    "POST /api/v1/submissions/bonus-payments/": "set_up_bonuses",
    "GET /api/v1/submissions/(\\w+)/": "get_submission",
    "POST /api/v1/submissions/(\\w+)/transition/": "move_submission",
    "POST /api/v1/submissions/(\\w+)/request-return/": "request_return",
    "POST /api/v1/bulk-bonus-payments/(\\w+)/pay/": "pay_bonuses",
    "POST /api/v1/messages/": "send_message",
    "GET /api/v1/messages/unread/": "list_unread",
}
_MOVES = {
    "PUBLISH": (["UNPUBLISHED"], "ACTIVE"),
    "PAUSE": (["ACTIVE"], "PAUSED"),
    "START": (["PAUSED"], "ACTIVE"),
    "STOP": (["ACTIVE", "PAUSED"], "COMPLETED"),
}
_REQUIRED = (
    *("name", "description", "external_study_url", "prolific_id_option", "total_available_places"),
    *("estimated_completion_time", "reward", "completion_codes"),
)
_CONTENT_WARNINGS = ("sensitive", "explicit")
_CATEGORIES = (
    "TOO_QUICKLY|TOO_SLOWLY|FAILED_INSTRUCTIONS|INCOMP_LONGITUDINAL|FAILED_CHECK|"
    "LOW_EFFORT|MALINGERING|NO_CODE|BAD_CODE|NO_DATA|UNSUPP_DEVICE|OTHER"
)


class ProlificApi(Api):
    paying = "pay_bonuses"

    def __init__(self, books: ProlificBooks) -> None:
        self.books = books

    def operation_of(self, request: Request) -> str:
        return _route(request)[0] if request.path.startswith(("/api/", "/.well-known/")) else ""

    def answer(self, request: Request) -> Reply:
        name, ids = _route(request)
        is_known = name == "keys" or request.headers.get("Authorization") == f"Token {self.books.secret}"
        check(is_known, "Invalid token.", status=401)
        check(name != "unknown", "Not found.", status=404)
        operation: Callable[..., Reply] = getattr(self, f"do_{name}")
        try:
            return operation(request, *ids)
        except KeyError as missing:
            raise ApiError({missing.args[0]: ["This field is required."]}) from None

    def refuse(self, error: ApiError) -> Reply:
        body = {
            "status": error.status,
            "error_code": 140000 + error.status,
            "title": "Error",
            "detail": error.message,
        }
        return Reply.of({"error": body}, error.status)

    def do_keys(self, request: Request) -> Reply:
        key = RSAAlgorithm.to_jwk(self.books.signing_key.public_key(), as_dict=True)
        return Reply.of({"keys": [key | {"kid": self.books.secret[-6:], "alg": "RS256"}]})

    def do_balance(self, request: Request, workspace: str) -> Reply:
        check(workspace == WORKSPACE, "No such workspace.", status=404)
        books = self.books
        return Reply.of(
            {
                "currency_code": books.currency,
                "total_balance": books.balance,
                "available_balance": books.available,
            }
        )

    def do_cost(self, request: Request) -> Reply:
        rewards = request.json()["reward"] * request.json()["total_available_places"]
        return Reply.of({"total_cost": rewards + round(rewards * self.books.quoted_fee_rate)})

    def do_count_eligible(self, request: Request) -> Reply:
        lists = {each["filter_id"]: each.get("selected_values", []) for each in request.json()["filters"]}
        count = len(lists["custom_allowlist"]) if "custom_allowlist" in lists else self.books.pool
        return Reply.of({"count": count if count >= SMALLEST_POOL_SHOWN else 0})

    def do_study_cost(self, request: Request, id: str) -> Reply:
        study, theirs = self._study(id), {place.id for place in self.books.places_in(id)}
        paid = [each for each in self.books.payments if each.place in theirs]
        rewards = [each.amount for each in paid if each.kind == "reward"]
        if request.query.get("is_projected") == "true":
            rewards = [study["reward"]] * study["total_available_places"]

        def breakdown(amounts: Sequence[int]) -> Json:
            fees = sum(map(fee_on, amounts))
            parts = {"rewards": sum(amounts), "fees": fees - fees // 6, "tax": fees // 6}
            return {name: {"amount": cents, "currency": self.books.currency} for name, cents in parts.items()}

        bonuses = [each.amount for each in paid if each.kind == "bonus"]
        return Reply.of({"rewards": breakdown(rewards), "bonuses": breakdown(bonuses)})

    def do_create_study(self, request: Request) -> Reply:
        asked = request.json()
        missing = {name: ["This field is required."] for name in _REQUIRED if not asked.get(name)}
        check(not missing, missing)
        minutes, codes = asked["estimated_completion_time"], asked["completion_codes"]
        least_time = ceil(2 + 2 * minutes + 2 * sqrt(minutes))
        _check_field("project", asked.get("project", PROJECT) == PROJECT, "No such project.")
        _check_field("external_study_url", is_secure(asked["external_study_url"]), "Enter a valid URL.")
        pays_enough = asked["reward"] * 60 >= MINIMUM_WAGE[self.books.currency] * minutes
        _check_field("reward", pays_enough, "Below the minimum hourly reward.")
        allowed = asked.get("maximum_allowed_time", least_time)
        _check_field("maximum_allowed_time", allowed >= least_time, "Too short.")
        for name, choices in (("device_compatibility", DEVICES), ("content_warnings", _CONTENT_WARNINGS)):
            _check_field(name, set(asked.get(name, [])) <= set(choices), "Not a valid choice.")
        naivety = asked.get("naivety_distribution_rate") or 0
        _check_field("naivety_distribution_rate", 0 <= naivety <= 1, "Must be between 0 and 1.")
        are_unique = len({each["code"] for each in codes}) == len(codes)
        _check_field("completion_codes", are_unique, "Codes must be unique.")
        for code in codes:
            actions = {each["action"]: each for each in code["actions"]}
            is_sound = not {"MANUALLY_REVIEW", "AUTOMATICALLY_APPROVE"} <= set(actions) and code["code_type"]
            has_reason = "REQUEST_RETURN" not in actions or actions["REQUEST_RETURN"]["return_reason"]
            _check_field("completion_codes", is_sound and has_reason, "Invalid.")
        # The time limit follows from the estimate, whatever was asked for.
        study = asked | {"id": new_id(), "status": "UNPUBLISHED", "maximum_allowed_time": least_time}
        self.books.studies[study["id"]] = study
        return Reply.of(study, 201)

    def do_list_studies(self, request: Request, project: str) -> Reply:
        check(project == PROJECT, "No such project.", status=404)
        return _page(request, list(self.books.studies.values()))

    def do_get_study(self, request: Request, id: str) -> Reply:
        return Reply.of(self.books.with_pay(self._study(id)))

    def do_change_study(self, request: Request, id: str) -> Reply:
        study, asked = self._study(id), request.json()
        if study["status"] != "UNPUBLISHED":
            changeable, places = {"total_available_places", "internal_name"}, study["total_available_places"]
            check(set(asked) <= changeable, "A published study cannot be changed so.")
            more = asked.get("total_available_places", places) - places
            _check_field("total_available_places", more >= 0, "Places can only be increased.")
            self._check_funds(more * study["reward"])
            if more and study["status"] in ("AWAITING REVIEW", "COMPLETED"):
                study["status"] = "ACTIVE"
        study |= asked
        return Reply.of(study)

    def do_move_study(self, request: Request, id: str) -> Reply:
        study, action = self._study(id), request.json()["action"]
        sources, goal = _MOVES.get(action, ([], ""))
        check(study["status"] in sources, f"Cannot {action} a study that is {study['status']}.")
        if action == "PUBLISH":
            self._check_funds(study["total_available_places"] * study["reward"])
            self.books.published_at[id] = self.books.now
        if action == "STOP" and any(each.status == "AWAITING REVIEW" for each in self.books.places_in(id)):
            goal = "AWAITING REVIEW"
        study["status"] = goal
        return Reply.of(study | ({"status": "PUBLISHING"} if action == "PUBLISH" else {}))

    def do_list_submissions(self, request: Request) -> Reply:
        places = self.books.places_in(self._study(request.query["study"])["id"])
        rows = [
            _show(each) | {"participant_id": each.worker, "study_code": each.details.get("code")}
            for each in places
        ]
        return _page(request, rows)

    def do_get_submission(self, request: Request, id: str) -> Reply:
        place = self._submission(id)
        bonuses = [each.amount for each in self.books.payments if each.place == id and each.kind == "bonus"]
        names = {
            "participant": place.worker,
            "study_id": place.listing,
            "entered_code": place.details.get("code"),
        }
        return Reply.of(_show(place) | names | {"bonus_payments": bonuses or None})

    def do_move_submission(self, request: Request, id: str) -> Reply:
        place, asked = self._submission(id), request.json()
        goal = {"APPROVE": "APPROVED", "REJECT": "REJECTED"}.get(asked["action"])
        is_possible = goal and place.status in ("AWAITING REVIEW", goal)
        check(is_possible, f"Cannot {asked['action']} a submission that is {place.status}.")
        if place.status != goal and goal == "APPROVED":
            self.books.approve(place)
        elif place.status != goal:
            _check_field("message", len(asked["message"]) >= 100, "Ensure this has at least 100 characters.")
            is_known = re.fullmatch(_CATEGORIES, asked["rejection_category"])
            _check_field("rejection_category", is_known, "Not a valid choice.")
            place.details["feedback"] = asked["message"]
            self.books.set_status(place, "REJECTED")
        return self.do_get_submission(request, id)

    def do_request_return(self, request: Request, id: str) -> Reply:
        place, reasons = self._submission(id), request.json()["request_return_reasons"]
        is_open = place.status in ("ACTIVE", "AWAITING REVIEW")
        check(isinstance(reasons, list) and reasons and is_open, "Cannot ask for this return.")
        if "return_requested" not in place.details:
            self.books.ask_back(place, " ".join(reasons))
        return Reply.of(_show(place))

    def do_set_up_bonuses(self, request: Request) -> Reply:
        asked = request.json()
        places = self.books.places_in(self._study(asked["study_id"])["id"])
        known, rows = {id: place for place in places for id in (place.id, place.worker)}, []
        for line in asked["csv_bonuses"].splitlines():
            id, _, amount = line.partition(",")
            _check_field(
                "csv_bonuses", id in known and re.fullmatch(r"\d+(\.\d\d?)?", amount), f"Invalid row: {line}"
            )
            rows.append((known[id], int(Decimal(amount) * 100)))
        id, batch = new_id(), Batch(rows)
        self.books.batches[id] = batch
        fees = sum(fee_on(cents) for _, cents in rows)
        totals = {
            "amount": batch.amount if len(self.books.batches) % 2 == 0 else None,  # it is nullable
            "fees": fees - fees // 6,
            "vat": fees // 6,
            "total_amount": batch.amount + fees,
        }
        return Reply.of({"id": id, "study": asked["study_id"], **totals}, 201)

    def do_pay_bonuses(self, request: Request, id: str) -> Reply:
        """Every repeat pays again."""
        books = self.books
        check(id in books.batches, "Not found.", status=404)
        check(not books.paying, "Another payment is in progress.", status=429)
        self._check_funds((batch := books.batches[id]).amount)
        books.balance -= batch.amount + sum(fee_on(cents) for _, cents in batch.rows)
        books.paying.append((books.now + books.bonus_delay, batch))
        return Reply.of("The request to pay bonuses has been made successfully.", 202)

    def do_send_message(self, request: Request) -> Reply:
        asked = request.json()
        workers = [place.worker for place in self.books.places_in(self._study(asked["study_id"])["id"])]
        can_be_sent = asked["recipient_id"] in workers and asked["body"]
        _check_field("recipient_id", can_be_sent, "Not a participant of this study.")
        self.books.messages.append((asked["recipient_id"], asked["body"]))
        return Reply(204)

    def do_list_unread(self, request: Request) -> Reply:
        return Reply.of({"results": self.books.unread})

    def _study(self, id: str) -> Json:
        check(id in self.books.studies, "Not found.", status=404)
        return self.books.studies[id]

    def _submission(self, id: str) -> Place:
        check(id in self.books.places, "Not found.", status=404)
        return self.books.places[id]

    def _check_funds(self, cents: int) -> None:
        check(
            not cents or cents + fee_on(cents) <= self.books.available, "Insufficient funds in the workspace."
        )


def _check_field(name: str, condition: object, problem: str) -> None:
    check(condition, {name: [problem]})


def _route(request: Request) -> tuple[str, tuple[str, ...]]:
    for pattern, name in _ROUTES.items():
        if found := re.fullmatch(pattern, f"{request.method} {request.path}"):
            return name, found.groups()
    return "unknown", ()


def _show(place: Place) -> Json:
    return {
        **{"id": place.id, "status": place.status, "started_at": place.taken_at.isoformat()},
        "completed_at": place.submitted_at and place.submitted_at.isoformat(),
        "return_requested": place.details.get("return_requested"),
    }


def _page(request: Request, rows: Sequence[Json]) -> Reply:
    number, size = int(request.query.get("page", 1)), min(100, int(request.query.get("page_size", 20)))
    check(number == 1 or 0 < (number - 1) * size < len(rows), "Invalid page.", status=404)
    next_query = urlencode(request.query | {"page": number + 1})
    following = f"{request.path}?{next_query}" if number * size < len(rows) else None
    page = rows[(number - 1) * size : number * size]
    return Reply.of({"results": page, "meta": {"count": len(rows)}, "_links": {"next": {"href": following}}})
