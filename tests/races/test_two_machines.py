"""Two machines: a home each, and one PostgreSQL, Redis and bucket between them."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from django.core.files.storage import default_storage

from crowdchat.corpus.models import Picture
from crowdchat.runtime.processes import process_health
from crowdchat.studies.actions.lifecycle import launch_study
from crowdchat.studies.models import Study
from lobby.models import Seat
from tests.support.bucket import emulated_bucket
from tests.support.processes import Server, free_port, installed, program, run_json
from tests.support.tabs import seat_two, talk, transcript
from tests.support.world import earnings, enrol, eventually, picture

pytestmark = pytest.mark.e2e


@pytest.fixture(scope="module")
def shared(database, home):
    port = free_port()
    redis = [installed("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with emulated_bucket() as (_, bucket), program(*redis, port=port, stdout=subprocess.DEVNULL):
        yield bucket | {
            "DATABASE_URL": f"postgres://crowdchat@/postgres?host={home.socket_folder}",
            "CELERY_BROKER_URL": f"redis://127.0.0.1:{port}/0",
            "CROWDCHAT_SECRET_KEY": home.read_secret_key(),
        }


@pytest.fixture(scope="module")
def machines(shared, tmp_path_factory):
    folders = [tmp_path_factory.mktemp("machine") for _ in range(2)]
    with ExitStack() as stack:
        servers = [
            Server("serve", log=each / "log", CROWDCHAT_HOME=each / "home", **shared) for each in folders
        ]
        yield list(map(stack.enter_context, servers))
    assert not any("Traceback" in server.output for server in servers)


def test_partners_on_different_machines_chat_about_a_photo_in_the_bucket(
    machines, shared, make_study, open_tab
):
    study = make_study(launch=False, images=["before.png"])
    (study.folder / "images/before.png").write_bytes(picture("only in the bucket"))
    run_json("study", "update", study.folder, **shared)
    pair = seat_two(open_tab, launch_study(Study.objects.get(pk=study.pk)), *machines)
    for tab in pair:
        assert tab.get(tab.state["room"]["image"]["url"]).content.startswith(b"\xff\xd8")
    assert not default_storage.exists(Picture.objects.get(images__conversations__room=pair[0].room).path)
    talk(pair, range(1, 7))
    for tab in pair:
        tab.reach("rating")
        assert tab.turns == transcript(6)


def test_with_two_tickers_and_tasks_by_redis_a_bot_speaks_once_and_a_timeout_pays_once(
    machines, make_study, open_tab
):
    eventually(lambda: process_health.living_by_role() == {"web": 2, "ticker": 2, "celery": 2})
    stalling, kept_waiting = seat_two(
        open_tab, make_study(chat__timers__pick_seconds=2), *machines, phase="ready"
    )
    alone = open_tab(machines[0], enrol(make_study(chat__practice_bot_after_seconds=1, chat__turns=2)))
    for tab in (stalling, kept_waiting):
        tab.ask("ready", room=tab.room)
    alone.ask("join")
    alone.ask("ready", room=alone.reach("ready")["room"]["id"])
    alone.reach("picking")
    alone.ask("pick", room=alone.room, image=alone.get("gallery").json()["images"][0]["id"])
    alone.reach("chatting")
    talk([alone], [1])
    eventually(lambda: len(alone.turns) == 2)
    assert kept_waiting.reach("idle")["notice"]["code"] == "partner_left"
    assert earnings(kept_waiting.participation.pk)["partner_left"] == 30


def test_a_hundred_arrivals_at_once_make_fifty_rooms(machines, make_study, open_tab):
    study = make_study(chat__timers__ready_seconds=600)
    participations = [enrol(study) for _ in range(100)]
    tabs = [open_tab(machines[n % 2], each) for n, each in enumerate(participations)]
    with ThreadPoolExecutor(100) as threads:
        assert set(threads.map(lambda tab: tab.ask("join"), tabs)) == {"ack"}
    eventually(lambda: all(tab.state["step"] == "ready" for tab in tabs))
    seats = list(Seat.objects.filter(room__study=study).values_list("attendance", "room"))
    assert study.rooms.count() == 50
    assert sorted(seats) == sorted((tab.participation.pk, tab.room) for tab in tabs)


def test_when_one_machine_dies_its_worker_goes_on_at_the_other(machines, make_study, open_tab):
    pair = seat_two(open_tab, make_study(), *machines)
    talk(pair, [1, 2, 3])
    machines[0].kill()
    pair = [open_tab(machines[1], tab.participation) if tab.url == machines[0].url else tab for tab in pair]
    for tab in pair:
        tab.reach("chatting")
    talk(pair, [4, 5, 6])
    assert [tab.reach("rating") and tab.turns for tab in pair] == [transcript(6)] * 2
