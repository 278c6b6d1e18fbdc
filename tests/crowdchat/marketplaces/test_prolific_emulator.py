"""The emulator keeps to Prolific's documented rules, as a plain httpx client sees them."""

from datetime import timedelta

import httpx
import pytest

from crowdchat.marketplaces.registry import SERVICES

STUDY = {
    **{"name": "Chat", "description": "Chat", "external_study_url": "https://a.example/?id={{%SESSION_ID%}}"},
    **{"prolific_id_option": "url_parameters", "total_available_places": 2, "estimated_completion_time": 9},
    **{"reward": 120, "completion_codes": [{"code": "DONE", "code_type": "COMPLETED", "actions": []}]},
}


@pytest.fixture
def emulator():
    with SERVICES["prolific"].emulator(10_000) as running:
        running.books.bonus_delay = timedelta(minutes=5)
        yield running


@pytest.fixture
def api(emulator):
    headers = {"Authorization": f"Token {emulator.books.secret}"}
    with httpx.Client(base_url=f"{emulator.endpoint}/api/v1", headers=headers, trust_env=False) as client:
        yield client


def move(api, study, action):
    return api.post(f"/studies/{study}/transition/", json={"action": action})


def published(api, **changes):
    study = api.post("/studies/", json=STUDY | changes).json()["id"]
    move(api, study, "PUBLISH").raise_for_status()
    return study


@pytest.mark.parametrize(
    "change",
    [
        {"name": ""},
        {"reward": 119},
        {"maximum_allowed_time": 25},
        {"completion_codes": STUDY["completion_codes"] * 2},
    ],
)
def test_a_study_past_a_limit_is_refused_with_its_field(api, change):
    error = api.post("/studies/", json=STUDY | change).json()["error"]
    assert (error["status"], list(error["detail"])) == (400, list(change))


def test_a_wrong_token_gets_401(api):
    assert api.get("/workspaces/emulated/balance/", headers={"Authorization": "Token x"}).status_code == 401


def test_a_study_moves_only_as_documented_and_its_places_only_rise(api, emulator):
    study = api.post("/studies/", json=STUDY).json()["id"]
    actions = ["PAUSE", "PUBLISH", "PUBLISH", "PAUSE", "START", "STOP", "START"]
    assert [move(api, study, action).json().get("status") for action in actions] == [
        *(None, "PUBLISHING", None, "PAUSED", "ACTIVE", "COMPLETED", None)
    ]
    changes = [{"reward": 200}, *({"total_available_places": places} for places in (1, 100, 3))]
    assert [api.patch(f"/studies/{study}/", json=change).status_code for change in changes] == [400] * 3 + [
        200
    ]
    assert [task.places for task in emulator.books.tasks_for("ANNA")] == [3]


def test_submissions_come_in_pages_of_twenty_and_a_page_past_the_end_is_404(api, emulator):
    study = published(api, total_available_places=21)
    for number in range(21):
        emulator.books.accept(f"A{number}", study)
    first, last, past = (
        api.get("/submissions/", params={"study": study, "page": page}) for page in (1, 2, 3)
    )
    assert (len(first.json()["results"]), first.json()["meta"]["count"], past.status_code) == (20, 21, 404)
    assert (last.json()["results"][0]["participant_id"], last.json()["_links"]["next"]["href"]) == (
        "A20",
        None,
    )


def test_approval_waits_for_the_submission_and_a_repeat_is_ignored(api, emulator):
    path = f"/submissions/{emulator.books.accept('ANNA', published(api)).id}/transition/"
    assert api.post(path, json={"action": "APPROVE"}).status_code == 400
    emulator.books.complete("ANNA", "DONE")
    short = {"action": "REJECT", "message": "x" * 99, "rejection_category": "OTHER"}
    asked = [short, {"action": "APPROVE"}, {"action": "APPROVE"}]
    assert [api.post(path, json=body).status_code for body in asked] == [400, 200, 200]
    assert emulator.books.received() == {"ANNA": 120}


def test_bonuses_are_in_major_units_arrive_late_and_are_paid_again_by_a_repeat(api, emulator):
    books, study = emulator.books, published(api)
    place = books.accept("ANNA", study)

    def set_up(rows):
        return api.post("/submissions/bonus-payments/", json={"study_id": study, "csv_bonuses": rows})

    assert set_up("STRANGER,1.00").status_code == 400
    pay = f"/bulk-bonus-payments/{set_up('ANNA,3').json()['id']}/pay/"
    assert ([api.post(pay).status_code for _ in range(2)], books.received()) == ([202, 429], {})
    books.ahead += books.bonus_delay
    assert api.post(pay).status_code == 202
    books.ahead += books.bonus_delay
    assert api.get(f"/submissions/{place.id}/").json()["bonus_payments"] == [300, 300]


def test_pay_is_judged_by_the_reward_over_the_median_time_and_the_limit_follows_the_estimate(api, emulator):
    books, study = emulator.books, published(api, total_available_places=3, maximum_allowed_time=120)
    seen = []
    for worker, minutes in (("ANNA", 6), ("ALI", 18)):
        books.accept(worker, study)
        books.ahead += timedelta(minutes=minutes)
        books.complete(worker, "DONE")
        shown = api.get(f"/studies/{study}/").json()
        seen.append((shown["average_reward_per_hour"], shown["is_underpaying"]))
    assert (seen, shown["maximum_allowed_time"]) == ([(1200, False), (600, True)], 26)


def test_a_full_study_pauses_itself_and_a_stopped_one_cannot_be_started(api, emulator):
    books, study = emulator.books, published(api)
    places = [books.accept(worker, study) and books.complete(worker, "DONE") for worker in ("ANNA", "ALI")]
    books.give_up(places[0])
    assert api.get(f"/studies/{study}/").json()["status"] == "PAUSED"
    statuses = [move(api, study, action).json().get("status") for action in ("START", "STOP", "START")]
    assert statuses == ["ACTIVE", "AWAITING REVIEW", None]


def test_veterans_see_a_study_late_unless_its_naivety_rate_is_zero(api, emulator):
    books = emulator.books
    books.veterans.add("ANNA")
    usual, at_once = published(api), published(api, naivety_distribution_rate=0)
    assert [task.id for task in books.tasks_for("ANNA")] == [at_once]
    books.ahead += timedelta(minutes=11)
    assert [task.id for task in books.tasks_for("ANNA")] == [usual, at_once]
