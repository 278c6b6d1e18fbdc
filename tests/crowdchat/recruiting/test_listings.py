"""Listings are made once, follow the study, and offer places in waves."""

from datetime import timedelta

import pytest

from annotation.actions.opening import advance
from crowdchat.recruiting.actions.launching import move_and_wake
from crowdchat.recruiting.models import Recruitment
from crowdchat.recruiting.status import study_status
from crowdchat.recruiting.waves import Crowd, places_to_release
from crowdchat.studies.queries import find_study
from crowdchat.studies.stages import Demand
from tests.support import world
from tests.support.markets import BASE, CHAT, PROLIFIC, visit
from tests.support.processes import refusal, run_json
from tests.support.tasks import work_through


@pytest.mark.parametrize(
    ("workers", "working", "stranded", "arriving", "free", "affordable", "places"),
    [
        (None, 0, 0, 0, 0, None, 8),
        (None, 0, 0, 0, 2, None, 0),  # the last wave has not been taken
        (None, 0, 0, 0, 1, None, 7),  # one place alone makes no pair
        (None, 5, 0, 0, 0, None, 0),  # no trickle
        (None, 2, 0, 2, 0, None, 4),
        (None, 7, 1, 0, 0, None, 2),  # someone needs a partner
        (None, 7, 1, 1, 0, None, 0),
        (None, 8, 8, 0, 0, None, 8),  # all have met
        (4, 0, 0, 0, 0, None, 4),  # two chats to go
        (2, 2, 2, 0, 0, None, 1),
        (None, 0, 0, 0, 0, 3, 3),
        (None, 0, 0, 0, 0, 1, 0),  # the one would find nobody
        (None, 1, 1, 0, 0, 1, 1),
    ],
)
def test_places_to_release(workers, working, stranded, arriving, free, affordable, places):
    crowd = Crowd(Demand(None, workers, working, stranded), 2, arriving, free, affordable)
    assert places_to_release(crowd, wave=8) == places


def test_the_next_wave_waits_for_the_last_to_be_taken_and_to_thin_out(either):
    market = either(recruit__wave=4, recruit__wave_seconds=60)
    first = market.chat()
    market.sync()
    assert market.free == 2
    second = market.chat()
    market.hand_in(*first, *second)
    market.sync()
    assert market.free == 0
    Recruitment.objects.update(places_free_at=world.ago(61))
    market.sync()
    assert (market.free, len(market.listings)) == (4, 1)


def test_mturk_hits_stay_under_ten_assignments_and_a_worker_takes_one_of_them(open_market):
    market = open_market("mturk", recruit__wave=6)
    done = [each for _ in range(3) for each in market.worked()]
    market.sync()
    assert [hit.places for hit in market.listings.values()] == [9, 3]
    assert {each.fee for each in market.books.payments if each.kind == "reward"} == {BASE // 5}
    assert (market.books.tasks_for(done[0].name), market.books.messages) == ([], [])


@pytest.mark.parametrize("fault", ["reply_lost", "failed_after_acting", "request_lost"])
@pytest.mark.parametrize("repeats", [1, 5])
def test_a_launch_that_loses_any_call_makes_one_listing(either, fault, repeats):
    market = either(listed=False)
    for operation in ("create", "CreateQualificationType", "move_study"):
        market.fail(operation, *[fault] * repeats)
    market.give_go_ahead()
    for _ in range(9):
        market.sync()
        market.books.ahead += timedelta(seconds=2)
    assert (len(market.listings), market.free, market.sync()) == (1, 8, None)


def test_a_hit_whose_reply_was_lost_is_found_after_its_token_has_expired(open_market):
    market = open_market("mturk", listed=False)
    market.fail("create", *["reply_lost"] * 5)
    market.give_go_ahead()
    market.sync()
    market.books.tokens.clear()
    assert (market.sync(), len(market.listings)) == (None, 1)


@pytest.mark.parametrize("fault", ["reply_lost", "request_lost"])
def test_places_are_added_once(either, fault):
    market = either(recruit__wave=2)
    market.worked()
    for operation in ("CreateAdditionalAssignmentsForHIT", "change_study"):
        market.fail(operation, *[fault] * 6)
    market.sync(3)
    assert market.free == 2


def test_pausing_and_closing_withdraw_the_listing_with_no_server_and_running_chats_are_paid(either):
    market = either()
    name, pair = market.study.name, [market.enrol(), market.enrol()]
    world.rejoin(*(each.pk for each in pair))
    room, *_ = world.new_room(market.study, workers=[each.pk for each in pair])
    late = market.accept()
    for verb, free in (("pause", 0), ("resume", 5), ("close", 0)):
        run_json("study", verb, name)
        assert market.free == free
    assert "Please return this task" in visit(market.link(late)).text
    market.books.give_up(late)
    world.take_turns(room, 2)
    world.complete_room(room.pk)
    market.hand_in(*pair)
    market.sync(3)
    assert (market.received(*pair), market.free) == ([BASE + CHAT * (market.name == "mturk")] * 2, 0)
    assert Recruitment.objects.get(pk=market.study.pk).due_at is None


def test_a_close_that_cannot_reach_the_marketplace_says_that_the_listing_may_be_up(open_market):
    market = open_market("prolific")
    said = refusal("study", "close", market.study.name, CROWDCHAT_PROLIFIC_TOKEN="")
    assert ("may still be up" in said, "CROWDCHAT_PROLIFIC_TOKEN is not set" in said, market.free) == (
        True,
        True,
        8,
    )
    market.sync()
    assert market.free == 0


def test_recruiting_stops_at_the_target_and_goes_on_if_it_is_raised(either):
    market = either(chat__target_conversations=2)
    assert market.free == 4
    market.chat()
    market.chat()
    market.sync()
    assert market.free == 0
    world.change(market.study, chat__target_conversations=9)
    market.sync(2)
    assert market.free > 0


def test_recruiting_stops_at_the_budget(either):
    market = either(pay__budget=7)
    assert market.free == (3 if market.name == "mturk" else 4)
    market.worked()
    market.sync(2)
    assert (market.free, market.books.spent() <= 700) == (0, True)
    assert (
        "budget can admit nobody"
        in study_status(find_study(market.study.name)).as_json()["recruiting"]["note"]
    )


def test_no_places_are_offered_that_the_balance_could_not_pay(either):
    market = either(recruit__wave=2)
    market.worked()
    market.books.balance = 600
    assert "too low for more places" in str(market.sync())
    market.sync()
    assert (market.free, market.money["outstanding"]) == (0, 0)


def test_the_cap_changes_mid_study_and_the_listing_never_states_old_terms(open_market):
    market = open_market("mturk", chat__chats_per_worker=1, chat__repeat_partners=True)
    pair, holder = market.chat(), market.accept()
    world.change(market.study, chat__chats_per_worker=2, pay__base="2.00")
    market.sync()
    [task] = market.books.tasks_for("ANYONE")
    assert ("Up to 2 chats" in task.description, task.reward) == (True, 200)
    assert (market.start(holder).base_reward, market.start().base_reward) == (BASE, 200)
    market.hand_in(*market.chat(*pair))
    market.sync()
    assert market.received(*pair) == [BASE + 2 * CHAT] * 2
    assert market.books.tasks_for(pair[0].name) == []


def test_those_at_work_keep_their_stay_when_a_new_listing_states_another(open_market):
    market = open_market("prolific")
    pair, holder = market.chat(thanked=False), market.accept()
    world.change(market.study, pay__base="2.00", recruit__prolific=PROLIFIC | {"stay_minutes": 12})
    market.sync()
    assert (market.start(holder).reward, market.start().reward) == (BASE, 200 + 2 * CHAT)
    market.hand_in(*pair)
    market.sync()
    assert (market.received(*pair), market.books.tasks_for(pair[0].name)) == ([BASE] * 2, [])


def test_a_hit_is_renewed_while_we_run_and_comes_back_after_it_lapses(open_market):
    market = open_market("mturk")
    [hit] = market.listings.values()
    for minutes_left in (10, -10):
        hit.expires_at = market.books.now + timedelta(minutes=minutes_left)
        market.study.recruitment.listings.update(lapses_at=hit.expires_at)
        market.sync()
        assert hit.expires_at > market.books.now + timedelta(minutes=55)


@pytest.mark.parametrize("status", ["PAUSED", "COMPLETED"])
def test_a_listing_withdrawn_on_the_marketplaces_own_site_stays_down_until_resumed(either, status):
    market = either()
    [listing] = market.listings.values()
    if market.name == "mturk":
        listing.expires_at = market.books.now
    else:
        listing["status"] = status
    market.sync(2)
    assert (market.free, "study resume" in study_status(market.study).as_json()["recruiting"]["problem"]) == (
        0,
        True,
    )
    move_and_wake(market.study, "resume")
    market.sync()
    assert market.free >= 8


def test_requirements_reach_the_marketplace(open_market):
    wanted = {
        "min_approval_percent": 98,
        "min_hits_approved": 100,
        "countries": ["us", "uk"],
        "adults_only": True,
    }
    assert open_market("mturk", recruit__mturk=wanted).free == 8
    assert open_market("mturk", recruit__mturk=wanted | {"countries": ["CA"]}).free == 0
    assert open_market("mturk", recruit__mturk={"masters": True}).free == 0
    filters = [{"filter_id": "custom_allowlist", "selected_values": ["AIN"]}]
    market = open_market(
        "prolific", recruit__prolific={"workspace": "emulated", "project": "emulated", "filters": filters}
    )
    assert (market.free, len(market.books.tasks_for("AIN"))) == (0, 1)


def test_what_the_researcher_wrote_stays_text_in_a_listing(open_market):
    market = open_market("prolific", description="**Bold** <script>x</script> & more")
    [study] = market.listings.values()
    assert study["description"].startswith("<p>Bold &lt;script&gt;x&lt;/script&gt; &amp; more</p>")


def test_a_later_stage_is_listed_only_after_its_own_go_ahead(either):
    market = either(chat__target_conversations=1, chat__turns=3, context={"answers_per_item": 2})
    market.worked()

    advance(market.study.task_sets.get().pk)
    market.sync(2)
    assert market.free == 0
    assert "context is ready" in study_status(find_study(market.study.name)).as_json()["next"]["text"]
    market.give_go_ahead(stage=1)
    market.sync()
    assert market.free == 2
    worker = market.enrol()

    done = work_through(worker)
    visit(f"/p/{world.token_for(worker)}/items/finish/", {})
    market.hand_in(worker)
    market.sync()
    assert market.received(worker) == [worker.base_reward + 5 * len(done)]
    assert done
