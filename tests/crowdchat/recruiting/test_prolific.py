"""What Prolific does that MTurk does not: its time limit, its fees, its pauses and its messages."""

from datetime import timedelta

import pytest

from crowdchat.recruiting.actions.launching import move_and_wake, plan_launch
from crowdchat.recruiting.plans import describe_plan
from crowdchat.runtime.clock import database_now
from crowdchat.studies.links import personal_path
from tests.support.markets import PROLIFIC, visit


def test_the_last_call_follows_the_limit_that_prolific_set_and_its_clock(open_market):
    market = open_market("prolific")
    place = market.accept()
    place.taken_at -= timedelta(minutes=4)
    left = market.start(place).last_call_at - database_now()
    # Of 22 minutes, 4 have gone, and the last 5 are for a wait and a chat.
    assert timedelta(minutes=12) < left <= timedelta(minutes=13)


@pytest.mark.parametrize(("quoted", "places"), [("0.2", 7), ("0.6", 6)])
def test_the_studys_own_fees_count_before_it_is_published(open_market, quoted, places):
    market = open_market("prolific", listed=False, pay__budget=10)
    market.give_go_ahead(fee_rate=quoted)
    assert (market.sync(), market.free) == (None, places)
    market.hand_in(*market.chat(thanked=False))
    market.sync()
    assert market.money["committed"] == market.books.spent() == 280


@pytest.mark.parametrize("polled_when_full", [False, True])
def test_a_full_study_that_pauses_itself_is_started_again(open_market, polled_when_full):
    market = open_market("prolific", recruit__wave=2, recruit__wave_seconds=600, recruit__approval="manual")
    _, returner = market.worked()
    if polled_when_full:
        market.sync()
    market.books.give_up(returner.place)
    assert [study["status"] for study in market.listings.values()] == ["PAUSED"]
    assert (market.sync(), market.status["recruiting"]["problem"], market.free) == (None, None, 1)


def test_a_study_stopped_with_unreviewed_work_comes_back_by_more_places(open_market):
    market = open_market("prolific", recruit__approval="manual")
    market.worked()
    market.sync()
    [study] = market.listings.values()
    study["status"] = "AWAITING REVIEW"
    market.sync()
    assert "Someone withdrew" in market.status["recruiting"]["problem"]
    move_and_wake(market.study, "resume")
    assert (market.sync(), market.free) == (None, 7)


def test_everyone_with_a_fitting_device_sees_a_wave_at_once_with_its_warnings(open_market):
    wanted = {
        "devices": ["Desktop"],
        "content_warnings": ["sensitive"],
        "content_warning_details": "Injuries",
    }
    market = open_market("prolific", recruit__prolific=PROLIFIC | wanted)
    market.books.veterans.add("AOLD")
    market.books.devices["APHONE"] = "mobile"
    [study] = market.listings.values()
    assert [len(market.books.tasks_for(who)) for who in ("AOLD", "APHONE")] == [1, 0]
    assert (study["content_warnings"], study["content_warning_details"]) == (["sensitive"], "Injuries")


@pytest.mark.parametrize(
    ("pool", "shown", "is_warned"),
    [(5000, "5,000 people", False), (30, "30 people", True), (9, "Under", True)],
)
def test_launch_shows_how_many_are_eligible(open_market, monkeypatch, pool, shown, is_warned):
    monkeypatch.setattr("crowdchat.recruiting.actions.launching.check_site", lambda *arguments: None)
    market = open_market("prolific", listed=False, chat__target_conversations=20)
    market.books.pool = pool
    lines = dict(describe_plan(plan_launch(market.study)))
    assert (shown in lines["Eligible"], "filters" in lines.get("Warning", "")) == (True, is_warned)


def test_start_does_not_wait_for_a_prolific_that_hangs(open_market, monkeypatch):
    monkeypatch.setattr("crowdchat.marketplaces.prolific.api.HURRIED_SECONDS", 0.2)
    market = open_market("prolific")
    seen = market.accept()
    market.sync()
    unseen = market.accept()
    market.emulator.is_answering.clear()
    assert "press Start again" in visit(market.link(unseen), {}).text
    assert market.start(seen).step == "consent"  # the last poll vouches for them
    assert market.calls("look") == 2


def test_the_page_that_asks_for_a_return_says_what_follows_on_prolific(open_market):
    market = open_market("prolific")
    worker = market.start()
    visit(personal_path(worker), {"consent": "no"})
    page = market.last_page(worker)
    assert page.find(id="way-back").text == "Go to Prolific to return the study"
    assert "One step follows on Prolific" in page.text
    market.hand_in(worker)
    market.sync()
    text = market.last_page(worker).text
    assert ("have not returned it yet" in text, "nothing more to do" in text) == (True, False)


def test_unread_messages_of_this_studys_workers_are_counted_and_a_failure_stops_nothing(open_market):
    market = open_market("prolific")
    worker = market.start()
    market.books.write_to_researcher(worker.place, "It froze")
    market.books.unread.append({"sender": "ASTRANGER", "body": "Other", "datetime_created": None})
    assert (market.sync(), market.status["recruiting"]["unread_messages"]) == (None, 1)
    market.fail("list_unread", *["failed"] * 5)
    assert (market.sync(), market.status["recruiting"]["unread_messages"]) == (None, 1)
