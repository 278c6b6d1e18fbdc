from concurrent.futures import ThreadPoolExecutor

import pytest

from lobby.models import Seat
from tests.support.processes import Server
from tests.support.tabs import seat_two, talk, transcript
from tests.support.world import enrol, eventually


@pytest.fixture(scope="module")
def second_server(server, tmp_path_factory):
    """Its own daphne and its own ticker, on the same database."""
    with Server("serve", log=tmp_path_factory.mktemp("second") / "log") as running:
        yield running
    assert "Traceback" not in running.output


def test_partners_on_different_processes_chat(server, second_server, make_study, open_tab):
    pair = seat_two(open_tab, make_study(), server, second_server)
    talk(pair, range(1, 7))
    for tab in pair:
        tab.reach("rating")
        assert tab.turns == transcript(6)


def test_a_hundred_arrivals_at_once_make_fifty_rooms(server, second_server, make_study, open_tab):
    study = make_study(chat__timers__ready_seconds=600)
    participations = [enrol(study) for _ in range(100)]
    tabs = [open_tab((server, second_server)[n % 2], each) for n, each in enumerate(participations)]
    with ThreadPoolExecutor(100) as threads:
        assert set(threads.map(lambda tab: tab.ask("join"), tabs)) == {"ack"}
    eventually(lambda: all(tab.state["step"] == "ready" for tab in tabs))
    seats = list(Seat.objects.filter(room__study=study).values_list("attendance", "room"))
    assert study.rooms.count() == 50
    assert sorted(seats) == sorted((tab.participation.pk, tab.room) for tab in tabs)
