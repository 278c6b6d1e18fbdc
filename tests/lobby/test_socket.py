"""The socket protocol, on real daphne."""

from contextlib import suppress

import pytest
from websockets import ConnectionClosed

from crowdchat.corpus.models import Turn
from crowdchat.recruiting.actions import entry
from crowdchat.studies.actions.lifecycle import move_study
from crowdchat.studies.links import token_for
from lobby.models import Room, Seat
from tests.support.tabs import seat_two, talk, transcript
from tests.support.world import change, enrol, eventually


@pytest.fixture
def pair(server, make_study, open_tab):
    return seat_two(open_tab, make_study(), server)


def stored(tab):
    return dict(Turn.objects.filter(conversation__room=tab.room).values_list("number", "text"))


def test_a_whole_chat(pair):
    talk(pair, range(1, 7))
    for tab in pair:
        state = tab.reach("rating")
        assert tab.turns == stored(tab) == transcript(6)
        assert (state["chats_completed"], state["earned_here_text"]) == (1, "$0.60")
        assert tab.ask("rate", room=tab.room, rating=5) == "ack"
        assert tab.reach("idle")["notice"]["code"] == "complete"
        assert tab.ask("finish") == "ack"
        tab.reach("finished")


def test_timing_and_pastes_are_stored_with_the_turn(pair):
    assert pair[0].say(1, "Hello", typing_ms=1500, keystrokes=4, pastes=1, pasted_characters=2) == "ack"
    turn = Turn.objects.get(conversation__room=pair[0].room)
    assert (turn.typing_ms, turn.keystrokes, turn.pastes, turn.pasted_characters) == (1500, 4, 1, 2)
    assert turn.elapsed_ms == pytest.approx(
        (turn.sent_at - turn.conversation.started_at).total_seconds() * 1000, abs=1
    )


def test_a_resend_is_acknowledged_and_stored_once_even_after_the_end(pair):
    a, b = pair
    assert [a.say(1, "Is this 1?", id="first") for _ in range(2)] == ["ack", "ack"]
    talk(pair, range(2, 6))
    assert b.say(6, "Is this 6?", id="first") == "ack"  # the partner's ids are their own
    b.reach("rating")
    assert b.say(6, "Is this 6?", id="first") == "ack"
    assert stored(a) == transcript(6)
    a.reach("rating")
    assert [frame["number"] for frame in a.of_type("turn")].count(1) == 1


def test_an_id_is_never_acknowledged_for_other_text(pair):
    a, _ = pair
    a.say(1, "Is this 1?", id="same")
    assert a.say(1, "Something else", id="same") == "id_reused"
    talk(pair, [2])
    assert a.say(3, "Is this 3?", id="same") == "id_reused"
    assert stored(a) == transcript(2)


def test_the_server_enforces_turns_and_lengths(pair):
    a, b = pair
    assert b.say(1, "Me first") == b.say(2, "Too soon?") == a.say(3, "Skipping ahead") == "not_your_turn"
    assert (a.say(1, "x" * 301), a.say(1, "  "), a.say(1, "a\0")) == (
        "too_long",
        "too_short",
        "bad_characters",
    )
    talk(pair, [1])
    assert (a.say(1, "Again"), a.say(2, "And again?")) == ("not_your_turn", "not_your_turn")
    assert b.say(2, "Lovely.") == "not_a_question"
    assert b.ask("leave", room=b.room) == "ack"
    assert b.say(2, "Too late?") == "room_ended"
    assert stored(a) == transcript(1)


def test_a_study_can_forbid_pasting(server, make_study, open_tab):
    a, _ = seat_two(open_tab, make_study(chat__allow_paste=False), server)
    assert (a.say(1, "Pasted", pastes=1), a.say(1, "Typed", pastes=0)) == ("no_pasting", "ack")


def test_a_turn_too_long_for_a_notification_still_arrives(server, make_study, open_tab):
    a, b = seat_two(open_tab, make_study(chat__max_characters=5000), server)
    assert a.say(1, "🎉" * 5000) == "ack"
    assert eventually(lambda: b.turns) == {1: "🎉" * 5000}


def test_bad_frames_get_a_clear_error_and_the_chat_goes_on(pair):
    a, b = pair
    turn = f'{{"type": "turn", "room": {a.room}, "id": "x", "number": %s, "text": %s}}'
    malformed = [
        *("", "hello", "[]", "null", "{}", '{"type": "dance"}', '{"type": ["turn"]}', '{"type": "turn"}'),
        *(turn % ("true", '"x"'), turn % ("1", "5"), turn % ("1", r'"\ud83d"'), turn % ("9" * 5000, '"x"')),
        *("[" * 30_000, '{"type": "ready", "room": 99999999999999999999}', b"\x00\xff"),
    ]
    assert [a.ask_raw(frame) for frame in malformed] == ["malformed"] * len(malformed)
    assert a.ask_raw(" " * 70_000) == "too_large"
    assert all(frame["message"] for frame in a.of_type("error"))
    talk(pair, [1, 2])
    assert b.of_type("error") == []


def test_a_huge_frame_closes_only_its_own_socket(server, pair, open_tab):
    a, b = pair
    with suppress(ConnectionClosed):
        a.socket.send("x" * 300_000)
    assert a.close_code() in (1006, 1009)
    again = open_tab(server, a.participation)
    again.reach("chatting")
    talk([again, b], [1, 2])


def test_a_flood_is_refused_then_cut_off_and_harms_nobody_else(server, make_study, pair, open_tab):
    flooder = open_tab(server, enrol(make_study()))
    with suppress(ConnectionClosed):
        for _ in range(200):
            flooder.send("pong")
    assert flooder.close_code() == 4429
    assert {frame["code"] for frame in flooder.of_type("error")} == {"too_fast"}
    talk(pair, [1, 2])


def test_nobody_can_read_or_write_another_room(server, pair, open_tab):
    a, _ = pair
    talk(pair, [1, 2])
    outsider, _ = seat_two(open_tab, a.participation.study, server)
    for type, fields in [
        ("turn", {"id": "x", "number": 3, "text": "Let me in"}),
        ("ready", {}),
        ("pick", {"image": 1}),
        ("leave", {}),
        ("report", {"reason": "spam"}),
        ("rate", {"rating": 1}),
    ]:
        assert outsider.ask(type, room=a.room, **fields) == "no_such_room"
    outsider.send("typing", room=a.room)
    assert outsider.ask("sync", room=a.room, after=0) == "ack"
    spy = open_tab(server, outsider.participation, query=f"?room={a.room}&after=0")
    spy.reach("chatting")
    talk(pair, [3])
    assert outsider.get(f"rooms/{a.room}/photo.jpg").status_code == 404
    assert outsider.turns == spy.turns == {}
    assert stored(a) == transcript(3)
    assert not any(tab.of_type("typing") for tab in pair)


def test_no_frame_names_the_partner(pair):
    talk(pair, [1, 2])
    a, b = pair
    assert b.participation.worker.pseudonym not in str(a.frames)
    assert [turn["id"] for turn in b.of_type("turn") if not turn["mine"]] == [None]


def test_only_the_picker_sees_the_gallery_and_only_while_picking(server, make_study, open_tab):
    a, b = seat_two(open_tab, make_study(), server, phase="picking")
    image = a.get("gallery").json()["images"][0]
    assert a.get(image["thumbnail"]).headers["content-type"] == "image/jpeg"
    assert [a.get(f"gallery?page={page}").status_code for page in ("0", "x", "²", "9" * 5000)] == [400] * 4
    assert a.get(f"gallery/{make_study().gallery.first().pk}.jpg").status_code == 404
    assert b.get("gallery").status_code == b.get(f"gallery/{image['id']}.jpg").status_code == 404
    assert b.ask("pick", room=b.room, image=image["id"]) == "not_your_pick"
    assert a.ask("pick", room=a.room, image=image["id"]) == "ack"
    assert b.get(b.reach("chatting")["room"]["image"]["url"]).content.startswith(b"\xff\xd8")
    assert a.get("gallery").status_code == 404


def test_forged_links_and_workers_in_the_quiz_are_turned_away(server, make_study, open_tab):
    study = make_study()
    real, other = enrol(study), enrol(study)
    forged = f"{other.key.hex}.{token_for(real).split('.')[1]}"
    for tab in (open_tab(server, real, token=forged), open_tab(server, entry.start_participation(study))):
        assert tab.close_code() == 4401
        assert [frame["code"] for frame in tab.frames] == ["unknown_link"]


def test_two_tabs_are_one_worker(server, make_study, open_tab):
    study = make_study()
    participation = enrol(study)
    tabs = [open_tab(server, participation) for _ in range(2)]
    assert [tab.ask("join") for tab in tabs] == ["ack", "ack"]
    partner = open_tab(server, enrol(study))
    partner.ask("join")
    assert len({tab.reach("ready")["room"]["id"] for tab in [*tabs, partner]}) == 1
    assert Seat.objects.filter(attendance=participation.pk).count() == 1


def test_a_ninth_tab_closes_the_oldest(server, make_study, open_tab):
    participation = enrol(make_study())
    tabs = [open_tab(server, participation)]
    tabs[0].reach("idle")
    tabs += [open_tab(server, participation) for _ in range(8)]
    assert tabs[0].close_code() == 4409
    assert tabs[-1].ask("sync") == "ack"


def test_a_client_reads_on_from_its_last_number(server, pair, open_tab):
    talk(pair, [1, 2, 3])
    a, _ = pair
    again = open_tab(server, a.participation, query=f"?room={a.room}&after=2")
    again.reach("chatting")
    assert list(again.turns) == [3]
    assert again.ask("sync", room=a.room, after=0) == "ack"
    assert again.turns == transcript(3)


def test_a_worker_who_returns_after_the_end_sees_how_it_ended(server, pair, open_tab):
    a, b = pair
    talk(pair, [1])
    a.close()
    b.ask("leave", room=b.room)
    again = open_tab(server, a.participation)
    state = again.reach("idle")
    assert (state["notice"]["code"], state["barrier"], again.turns) == ("partner_left", None, transcript(1))


def test_a_worker_between_chats_learns_of_a_new_rate_a_pause_and_a_resumption(server, make_study, open_tab):
    study = make_study()
    tab = open_tab(server, enrol(study))
    tab.ask("join")
    assert tab.reach("waiting")["per_chat_text"] == "$0.60"
    change(study, pay__per_chat=0.2, pay__per_minute_waiting=0.01)
    eventually(lambda: tab.state["per_chat_text"] == "$0.20")
    assert tab.state["waiting_pay"]["per_minute_text"] == "$0.15"
    assert tab.state["waiting_pay"]["seconds_left"] + tab.state["waited_seconds"] == pytest.approx(
        1200, abs=0.2
    )
    move_study(study, "pause")
    assert tab.reach("idle")["notice"]["code"] == "study_paused"
    move_study(study, "resume")
    eventually(lambda: tab.state["notice"]["code"] == "reopened")
    assert tab.state["barrier"] is None


def test_typing_reaches_the_partner_alone(pair):
    a, b = pair
    a.send("typing", room=a.room)
    assert eventually(lambda: b.of_type("typing")) == [{"type": "typing", "room": a.room}]
    assert a.of_type("typing") == []


def test_a_partner_who_falls_silent_is_shown_as_away_until_they_are_back(pair):
    a, b = pair
    a.awake = False
    eventually(lambda: b.of_type("partner"))
    a.awake = True
    eventually(lambda: len(b.of_type("partner")) == 2)
    assert [frame["present"] for frame in b.of_type("partner")] == [False, True]


def test_a_closed_laptop_costs_the_next_arrival_only_seconds(server, make_study, open_tab):
    study = make_study(chat__timers__ready_seconds=3600)
    asleep, awake = seat_two(open_tab, study, server, phase="ready")
    asleep.awake = False
    assert awake.reach("waiting")["notice"]["code"] == "partner_not_ready"


def test_the_ticker_times_out_a_stalling_picker_and_a_lonely_wait(server, make_study, open_tab):
    study = make_study(chat__timers__pick_seconds=1)
    picker, other = seat_two(open_tab, study, server, phase="ready")
    room = picker.room
    for tab in (picker, other):
        tab.ask("ready", room=room)
    assert [tab.reach("idle")["notice"]["code"] for tab in (picker, other)] == [
        "pick_timeout",
        "partner_left",
    ]
    assert Room.objects.get(pk=room).conversation is None
    alone = open_tab(server, enrol(make_study(chat__timers__wait_seconds=1)))
    alone.ask("join")
    assert eventually(lambda: alone.state["notice"])["code"] == "nobody_came"
    assert alone.state["earned"] == 1
