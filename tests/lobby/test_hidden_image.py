"""A protocol with unequal roles needs nothing outside its own class to keep the image from one seat."""

import asyncio
from dataclasses import dataclass

import psycopg
from django.db import connection
from django.test import Client

from crowdchat.runtime.database import libpq_keywords
from crowdchat.runtime.hub import hub
from crowdchat.studies.links import token_for
from crowdchat.studies.models import Participation
from lobby.actions import rooms
from lobby.protocols import PROTOCOLS
from lobby.protocols.igc import ImageGroundedChat
from lobby.queries.screen import Bookmark, load_screen
from tests.support.world import new_room


@dataclass(frozen=True)
class Blindfold(ImageGroundedChat):
    roles = ("describer", "guesser")

    def sees_image(self, seat, *, ended):
        return seat == 0 or ended


async def execute_here(statement, values):
    with psycopg.connect(**libpq_keywords(connection.settings_dict)) as database:
        return database.execute(statement, values).fetchall()


def test_a_hidden_image_reaches_its_seat_by_no_route_until_the_end(web_process, make_study, monkeypatch):
    monkeypatch.setitem(PROTOCOLS, "blindfold", Blindfold)
    monkeypatch.setattr(hub, "execute", execute_here)
    study = make_study(
        images=["hiddentag/hiddenname.png", "hiddentoo/hidden.png"], chat__protocol="blindfold"
    )
    room, describer, guesser = new_room(study)

    def reaches(worker):
        token = token_for(Participation.objects.get(pk=worker))
        frame = asyncio.run(load_screen(worker, token, Bookmark())).frame
        paths = [f"rooms/{room.pk}/photo.jpg", f"gallery/{room.conversation.image_id}.jpg", "gallery"]
        statuses = [Client().get(f"/p/{token}/{path}").status_code for path in paths]
        return frame["room"]["role"], "hidden" in str(frame), statuses

    assert reaches(describer) == ("describer", True, [200, 404, 404])
    assert reaches(guesser) == ("guesser", False, [404, 404, 404])
    rooms.leave_room(describer, room.pk)
    assert reaches(guesser) == ("guesser", True, [200, 404, 404])
