"""The emulator keeps to MTurk's documented rules, as a plain boto3 client sees them."""

from datetime import timedelta

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError, ConnectionClosedError

from crowdchat.marketplaces.emulators.faults import USUAL_RATES, Faults
from crowdchat.marketplaces.registry import SERVICES

QUESTION = (
    '<ExternalQuestion xmlns="http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/2006-07-14/'
    'ExternalQuestion.xsd"><ExternalURL>{}</ExternalURL><FrameHeight>0</FrameHeight></ExternalQuestion>'
)
HIT = {
    **{
        "Title": "Chat",
        "Description": "Chat",
        "Reward": "1.00",
        "Question": QUESTION.format("https://a.example/"),
    },
    **{"AssignmentDurationInSeconds": 600, "LifetimeInSeconds": 3600},
}


@pytest.fixture
def emulator():
    with SERVICES["mturk"].emulator(10_000) as running:
        running.books.secret = "dummy"
        yield running


@pytest.fixture(scope="module")
def session():
    return boto3.Session("dummy", "dummy", region_name="us-east-1")


@pytest.fixture
def mturk(session, emulator):
    config = Config(retries={"total_max_attempts": 1}, proxies={})
    return session.client("mturk", endpoint_url=emulator.endpoint, config=config)


def refused(call, **request):
    with pytest.raises(ClientError) as raised:
        call(**request)
    response = raised.value.response
    return response.get("TurkErrorCode", response["Error"]["Code"]).removeprefix("AWS.MechanicalTurk.")


def submitted(emulator, hit, worker="ANNA"):
    place = emulator.books.accept(worker, hit)
    emulator.books.hand_in("", {"assignmentId": place.id, "code": "x"})
    return place.id


def new_hit(mturk, **changes):
    return mturk.create_hit(**HIT | changes)["HIT"]["HITId"]


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"Title": "x" * 129}, "ParameterValidationError"),
        ({"Reward": "0.125"}, "ParameterValidationError"),
        ({"LifetimeInSeconds": 29}, "ParameterValidationError"),
        ({"Question": QUESTION.format("http://a.example/")}, "XMLParseError"),
        ({"Question": QUESTION.format("https://a.example/?a=1&b=2")}, "XMLParseError"),
        ({"MaxAssignments": 72}, "InsufficientFunds"),
    ],
)
def test_a_hit_past_a_limit_is_refused(mturk, emulator, change, code):
    assert (refused(mturk.create_hit, **HIT | change), emulator.books.hits) == (code, {})


@pytest.mark.parametrize(("places", "cost"), [(9, 120), (10, 140)])
def test_the_fee_doubles_at_ten_assignments(mturk, emulator, places, cost):
    mturk.approve_assignment(AssignmentId=submitted(emulator, new_hit(mturk, MaxAssignments=places)))
    assert mturk.get_account_balance()["AvailableBalance"] == f"{100 - cost / 100:.2f}"


def test_a_small_hit_cannot_grow_to_ten(mturk):
    more = {"HITId": new_hit(mturk, MaxAssignments=8), "NumberOfAdditionalAssignments": 1}
    mturk.create_additional_assignments_for_hit(**more)
    assert refused(mturk.create_additional_assignments_for_hit, **more) == "InvalidMaximumAssignmentsIncrease"


def test_lists_come_in_pages_of_ten_and_hold_only_submitted_work(mturk, emulator):
    hit = new_hit(mturk, MaxAssignments=30)
    ids = [submitted(emulator, hit, f"A{n}") for n in range(21)]
    emulator.books.accept("AT1WORK", hit)
    pages = list(mturk.get_paginator("list_assignments_for_hit").paginate(HITId=hit))
    assert [page["NumResults"] for page in pages] == [10, 10, 1]
    assert [each["AssignmentId"] for page in pages for each in page["Assignments"]] == ids
    counts = mturk.get_hit(HITId=hit)["HIT"]
    assert [counts[f"NumberOfAssignments{key}"] for key in ("Available", "Pending", "Completed")] == [8, 1, 0]


def test_a_token_answers_a_repeat_with_an_error_for_a_day_and_then_pays_again(mturk, emulator):
    hit = new_hit(mturk, UniqueRequestToken="hit")
    with pytest.raises(ClientError, match=f'The HIT with ID "{hit}" already exists'):
        new_hit(mturk, UniqueRequestToken="hit")
    bonus = {
        "WorkerId": "ANNA",
        "AssignmentId": submitted(emulator, hit),
        "BonusAmount": "0.50",
        "Reason": "x",
    }
    mturk.send_bonus(**bonus, UniqueRequestToken="bonus")
    assert refused(mturk.send_bonus, **bonus, UniqueRequestToken="bonus") == "DuplicateCall"
    emulator.books.ahead = timedelta(hours=24)
    mturk.send_bonus(**bonus, UniqueRequestToken="bonus")
    assert emulator.books.received() == {"ANNA": 100}


def test_an_assignment_is_decided_once_unless_a_rejection_is_overridden(mturk, emulator):
    hit = new_hit(mturk, MaxAssignments=2)
    unsubmitted, done = emulator.books.accept("ALI", hit).id, submitted(emulator, hit)
    assert refused(mturk.approve_assignment, AssignmentId=unsubmitted) == "AssignmentDoesNotExist"
    mturk.reject_assignment(AssignmentId=done, RequesterFeedback="No")
    assert refused(mturk.approve_assignment, AssignmentId=done) == "InvalidAssignmentState"
    mturk.approve_assignment(AssignmentId=done, OverrideRejection=True)
    assert (
        refused(mturk.reject_assignment, AssignmentId=done, RequesterFeedback="No")
        == "InvalidAssignmentState"
    )
    notified = mturk.notify_workers(Subject="Hi", MessageText="Hi", WorkerIds=["ANNA", "ALI"])
    assert [miss["WorkerId"] for miss in notified["NotifyWorkersFailureStatuses"]] == ["ALI"]


def test_each_fault_looks_and_acts_as_named(mturk, emulator):
    emulator.faults.plan(
        "CreateHIT", "throttled", "failed", "request_lost", "failed_after_acting", "reply_lost"
    )
    seen = []
    for _ in range(5):
        with pytest.raises((ClientError, ConnectionClosedError)) as raised:
            new_hit(mturk)
        seen.append((type(raised.value).__name__, len(emulator.books.hits)))
    assert seen == [
        *(("ClientError", 0), ("ServiceFault", 0), ("ConnectionClosedError", 0)),
        *(("ServiceFault", 1), ("ConnectionClosedError", 2)),
    ]


def test_the_same_seed_gives_each_call_the_same_faults_whatever_comes_between():
    alone, mixed, other = (Faults(seed, USUAL_RATES) for seed in (1, 1, 2))
    drawn = [alone.draw("pay") for _ in range(200)]
    assert [(mixed.draw("poll"), mixed.draw("pay"))[1] for _ in range(200)] == drawn
    assert [other.draw("pay") for _ in range(200)] != drawn
