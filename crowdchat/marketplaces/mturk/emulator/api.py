"""The emulated MTurk's requester API: the operations that crowdchat uses, with their documented rules."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from crowdchat.marketplaces.emulators.books import ApiError, Json, Place, check
from crowdchat.marketplaces.emulators.server import Api, Reply, Request
from crowdchat.marketplaces.mturk.emulator.books import (
    COMPARISONS,
    MASTERS,
    PROFILE,
    Hit,
    MTurkBooks,
    new_id,
)
from crowdchat.marketplaces.mturk.emulator.shapes import (
    INVALID,
    cents,
    check_shapes,
    dollars,
    external_url,
    page_of,
    show_assignment,
)

TOKEN_LASTS = timedelta(hours=24)
SEARCH_LAG = timedelta(seconds=1)
BAD_VALUE = "InvalidParameterValue"


class MTurkApi(Api):
    paying = "SendBonus"

    def __init__(self, books: MTurkBooks) -> None:
        self.books = books

    def operation_of(self, request: Request) -> str:
        return request.headers.get("X-Amz-Target", "").removeprefix("MTurkRequesterServiceV20170117.")

    def answer(self, request: Request) -> Reply:
        signed = f"AWS4-HMAC-SHA256 Credential={self.books.secret}/"
        is_known = request.headers.get("Authorization", "").startswith(signed)
        check(
            is_known, "The security token included in the request is invalid.", "UnrecognizedClientException"
        )
        name = re.sub("(?<=[a-z])(?=[A-Z])", "_", self.operation_of(request)).lower()
        operation: Callable[[Json], Json] | None = getattr(self, f"do_{name}", None)
        if operation is None:
            raise ApiError("This emulator does not know that operation.", "UnknownOperationException")
        check_shapes(asked := request.json())
        try:
            return Reply.of(operation(asked))
        except KeyError as missing:
            raise ApiError(f"Missing required parameter {missing}.", INVALID) from None

    def refuse(self, error: ApiError) -> Reply:
        message = f"{error.message} ({int(self.books.now.timestamp() * 1000)})"
        if error.status == 429:
            return Reply.of({"__type": "ThrottlingException", "message": "Rate exceeded"}, 400)
        if error.status >= 500:
            return Reply.of({"__type": "ServiceFault", "Message": message}, 500)
        if error.code.endswith(("Exception", "Error")) and error.code != "XMLParseError":
            return Reply.of({"__type": error.code, "Message": error.message}, 400)
        code = f"AWS.MechanicalTurk.{error.code}"
        return Reply.of({"__type": "RequestError", "Message": message, "TurkErrorCode": code}, 400)

    def do_get_account_balance(self, asked: Json) -> Json:
        return {"AvailableBalance": dollars(self.books.balance)}

    def do_create_hit(self, asked: Json) -> Json:
        books, earlier = self.books, self._earlier("CreateHIT", asked)
        check(earlier is None, f'The HIT with ID "{earlier}" already exists.', "HitAlreadyExists")
        needed = (asked[name] for name in ("Title", "Description", "AssignmentDurationInSeconds"))
        check(all(needed), "Empty value.", INVALID)
        for requirement in asked.get("QualificationRequirements", []):
            self._check_requirement(requirement)
        expires_at = books.now + timedelta(seconds=asked["LifetimeInSeconds"])
        url, places = external_url(asked["Question"]), asked.get("MaxAssignments", 1)
        hit = Hit(new_id(), asked, url, cents(asked["Reward"]), places, books.now, expires_at)
        cost = places * (hit.reward + hit.fee)
        check(cost <= books.balance, "This Requester has insufficient funds.", "InsufficientFunds")
        books.hits[hit.id] = hit
        self._remember("CreateHIT", asked, hit.id)
        return {"HIT": self._show_hit(hit)}

    def do_get_hit(self, asked: Json) -> Json:
        return {"HIT": self._show_hit(self._hit(asked))}

    def do_list_hits(self, asked: Json) -> Json:
        return page_of("HITs", [self._show_hit(hit) for hit in reversed(self.books.hits.values())], asked)

    def do_create_additional_assignments_for_hit(self, asked: Json) -> Json:
        hit, more = self._hit(asked), asked["NumberOfAdditionalAssignments"]
        self._check_is_new("CreateAdditionalAssignmentsForHIT", asked)
        too_many = "HITs created with fewer than 10 assignments cannot be extended to have 10 or more."
        check(hit.places >= 10 or hit.places + more < 10, too_many, "InvalidMaximumAssignmentsIncrease")
        hit.places += more
        self._remember("CreateAdditionalAssignmentsForHIT", asked)
        return {}

    def do_update_expiration_for_hit(self, asked: Json) -> Json:
        hit, at = self._hit(asked), datetime.fromtimestamp(asked["ExpireAt"], UTC)
        check(at != hit.expires_at, "This call is a duplicate of an earlier one.", "DuplicateCall")
        hit.expires_at = at
        return {}

    def do_list_assignments_for_hit(self, asked: Json) -> Json:
        wanted = asked.get("AssignmentStatuses", ["Submitted", "Approved", "Rejected"])
        places = [place for place in self.books.places_in(self._hit(asked).id) if place.status in wanted]
        return page_of(
            "Assignments", [show_assignment(place) for place in places if place.submitted_at], asked
        )

    def do_get_assignment(self, asked: Json) -> Json:
        place = self._assignment(asked)
        return {"Assignment": show_assignment(place), "HIT": self._show_hit(self.books.hits[place.listing])}

    def do_approve_assignment(self, asked: Json) -> Json:
        books, place = self.books, self._assignment(asked)
        can_override = asked.get("OverrideRejection") and self._age(place) < timedelta(30)
        _check_status(place, "Submitted", *["Rejected"] * bool(can_override))
        books.pay(place, "reward", books.hits[place.listing].reward, books.hits[place.listing].fee)
        place.status = "Approved"
        return {}

    def do_reject_assignment(self, asked: Json) -> Json:
        _check_status(place := self._assignment(asked), "Submitted")
        place.details["feedback"], place.status = asked["RequesterFeedback"], "Rejected"
        return {}

    def do_send_bonus(self, asked: Json) -> Json:
        books, place, amount = self.books, self._assignment(asked), cents(asked["BonusAmount"])
        self._check_is_new("SendBonus", asked)
        check(place.worker == asked["WorkerId"], "That worker did not complete that assignment.", BAD_VALUE)
        check(amount and self._age(place) < timedelta(183), "Invalid bonus.", BAD_VALUE)
        books.pay(place, "bonus", amount, max(1, round(amount / 5)), asked["Reason"])
        self._remember("SendBonus", asked)
        return {}

    def do_list_bonus_payments(self, asked: Json) -> Json:
        places = self.books.places_in(self._hit(asked).id) if "HITId" in asked else [self._assignment(asked)]
        ids = {place.id for place in places}
        rows = [
            {"WorkerId": each.worker, "AssignmentId": each.place, "BonusAmount": dollars(each.amount)}
            | {"Reason": each.reason, "GrantTime": each.at.timestamp()}
            for each in self.books.payments
            if each.place in ids and each.kind == "bonus"
        ]
        return page_of("BonusPayments", rows, asked)

    def do_notify_workers(self, asked: Json) -> Json:
        known = {place.worker for place in self.books.places_with("Approved", "Rejected")}
        miss = {
            "NotifyWorkersFailureCode": "HardFailure",
            "NotifyWorkersFailureMessage": "They have not worked for you.",
        }
        failures = []
        for worker in asked["WorkerIds"]:
            if worker in known:
                self.books.messages.append((worker, f"{asked['Subject']}: {asked['MessageText']}"))
            else:
                failures.append(miss | {"WorkerId": worker})
        return {"NotifyWorkersFailureStatuses": failures}

    def do_create_qualification_type(self, asked: Json) -> Json:
        types = self.books.qualification_types
        taken = "You have already created a QualificationType with this name."
        check(
            all(name != asked["Name"] for name, _ in types.values()), taken, "QualificationTypeAlreadyExists"
        )
        is_valid = asked["Description"] and asked["QualificationTypeStatus"] in ("Active", "Inactive")
        check(is_valid, "Invalid.", INVALID)
        types[id := new_id()] = (asked["Name"], self.books.now)
        return {"QualificationType": {"QualificationTypeId": id, "Name": asked["Name"]}}

    def do_list_qualification_types(self, asked: Json) -> Json:
        rows = [
            {"QualificationTypeId": id, "Name": name}
            for id, (name, born) in self.books.qualification_types.items()
            if asked.get("Query", "") in name and self.books.now - born > SEARCH_LAG
        ]
        return page_of("QualificationTypes", rows, asked)

    def do_associate_qualification_with_worker(self, asked: Json) -> Json:
        self.books.qualifications[asked["WorkerId"], self._own_type(asked)] = asked.get("IntegerValue", 1)
        if asked.get("SendNotification", True):
            self.books.messages.append((asked["WorkerId"], "You have been granted a qualification."))
        return {}

    def do_disassociate_qualification_from_worker(self, asked: Json) -> Json:
        self.books.qualifications.pop((asked["WorkerId"], self._own_type(asked)), None)
        return {}

    def do_create_worker_block(self, asked: Json) -> Json:
        self.books.blocked[asked["WorkerId"]] = asked["Reason"]
        return {}

    def do_delete_worker_block(self, asked: Json) -> Json:
        self.books.blocked.pop(asked["WorkerId"], None)
        return {}

    def _hit(self, asked: Json) -> Hit:
        check(asked["HITId"] in self.books.hits, f"Hit {asked['HITId']} does not exist.", "HITDoesNotExist")
        return self.books.hits[asked["HITId"]]

    def _assignment(self, asked: Json) -> Place:
        place = self.books.places.get(asked["AssignmentId"])
        if place is None or place.submitted_at is None:
            raise ApiError(f"Assignment {asked['AssignmentId']} does not exist.", "AssignmentDoesNotExist")
        return place

    def _age(self, submitted: Place) -> timedelta:
        return self.books.now - (submitted.submitted_at or self.books.now)

    def _own_type(self, asked: Json) -> str:
        id = str(asked["QualificationTypeId"])
        if id not in self.books.qualification_types:
            raise ApiError(f"QualificationType {id} does not exist.", "QualificationTypeDoesNotExist")
        return id

    def _check_requirement(self, requirement: Json) -> None:
        if requirement["QualificationTypeId"] not in (*PROFILE, *MASTERS):
            self._own_type(requirement)
        comparator = requirement["Comparator"]
        numbers, locales = len(requirement.get("IntegerValues", [])), len(requirement.get("LocaleValues", []))
        fits = dict.fromkeys(COMPARISONS, numbers + locales == 1)
        fits |= dict.fromkeys(["Exists", "DoesNotExist"], not numbers + locales)
        fits |= dict.fromkeys(["In", "NotIn"], 0 < numbers <= 15 or 0 < locales <= 30)
        check(fits.get(comparator), f"The values do not fit the comparator {comparator}.", BAD_VALUE)

    def _earlier(self, operation: str, asked: Json) -> str | None:
        at, result = self.books.tokens.get((operation, asked.get("UniqueRequestToken", "")), (None, None))
        return result if at and self.books.now - at < TOKEN_LASTS else None

    def _check_is_new(self, operation: str, asked: Json) -> None:
        used = f"The idempotency token {asked.get('UniqueRequestToken')} has already been used."
        check(self._earlier(operation, asked) is None, used, "DuplicateCall")

    def _remember(self, operation: str, asked: Json, result: str = "") -> None:
        if token := asked.get("UniqueRequestToken"):
            self.books.tokens[operation, token] = (self.books.now, result)

    def _show_hit(self, hit: Hit) -> Json:
        statuses, free = [place.status for place in self.books.places_in(hit.id)], self.books.free_in(hit)
        echoed = ("Title", "Reward", "RequesterAnnotation")
        return {key: hit.request[key] for key in echoed if key in hit.request} | {
            "HITId": hit.id,
            "HITStatus": "Assignable" if free else "Unassignable" if "Accepted" in statuses else "Reviewable",
            "MaxAssignments": hit.places,
            "CreationTime": hit.created_at.timestamp(),
            "Expiration": hit.expires_at.timestamp(),
            "NumberOfAssignmentsAvailable": free,
            "NumberOfAssignmentsPending": statuses.count("Accepted"),
            "NumberOfAssignmentsCompleted": statuses.count("Approved") + statuses.count("Rejected"),
        }


def _check_status(place: Place, *allowed: str) -> None:
    problem = f"This operation can be called with a status of: {', '.join(allowed)}"
    check(place.status in allowed, problem, "InvalidAssignmentState")
