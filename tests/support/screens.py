"""A worker's `state` frame, read without a server."""

import asyncio
from unittest.mock import patch

import psycopg
from django.db import connection

from crowdchat.runtime.db.connecting import libpq_keywords
from crowdchat.runtime.web.hub import hub
from crowdchat.studies.links import token_for
from crowdchat.studies.models import Participation
from lobby.queries.screen import Bookmark, load_screen


async def _execute_here(statement, values):
    with psycopg.connect(**libpq_keywords(connection.settings_dict)) as database:
        return database.execute(statement, values).fetchall()


def screen(worker):
    with patch.object(hub, "execute", _execute_here):
        return asyncio.run(load_screen(worker, token_of(worker), Bookmark())).frame


def token_of(worker):
    return token_for(Participation.objects.get(pk=worker))
