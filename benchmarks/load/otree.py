"""oTree, from PyPI in an environment of its own, with its stock chat and its grouping by arrival."""

import asyncio
import json
import re
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import httpx
from websockets.asyncio.client import connect

from benchmarks.load.server import Server
from benchmarks.load.traffic import Pair, Talker, fetch, some_at_a_time
from crowdchat.runtime.home import DATABASE_USER, Home

REQUIREMENTS = ("otree==6.0.15", "psycopg2-binary")
APPS = {"talk": "Chat", "burst": "Arrive, Chat"}
SETTINGS = f"""
SESSION_CONFIGS = [dict(name=app, app_sequence=[app], num_demo_participants=2) for app in {list(APPS)}]
SESSION_CONFIG_DEFAULTS = dict(real_world_currency_per_point=1, participation_fee=0)
LANGUAGE_CODE, SECRET_KEY = "en", "benchmark"
"""
APP = """
from otree.api import *
class C(BaseConstants):
    NAME_IN_URL, PLAYERS_PER_GROUP, NUM_ROUNDS = "{name}", 2, 1
class Subsession(BaseSubsession): pass
class Group(BaseGroup): pass
class Player(BasePlayer): pass
class Arrive(WaitPage):
    group_by_arrival_time = True
class Chat(Page): pass
page_sequence = [{pages}]
"""


class OTreeTalker(Talker):
    def __init__(self, widget: dict[str, Any]) -> None:
        self.widget, self.has_history = widget, asyncio.Event()

    async def say(self, text: str) -> None:
        await self.send(body=text, nickname_signed=self.widget["nickname_signed"])

    async def receive(self, frame: Any) -> None:
        for message in frame if self.has_history.is_set() else ():
            if message["participant_id"] != self.widget["participant_id"]:
                self.heard.put_nowait(message["body"])
        self.has_history.set()


class OTree(Server):
    name = "otree"

    def __init__(self, home: Home, folder: Path) -> None:
        super().__init__(home, folder)
        programs = folder / "otree-environment" / "bin"
        self.program, self.widgets = programs / "otree", list[dict[str, Any]]()
        if not self.program.exists():
            subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
            subprocess.run([programs / "pip", "install", "-q", *REQUIREMENTS], stdout=sys.stderr, check=True)
        (self.folder / "settings.py").write_text(SETTINGS)
        for name in ("_static", *APPS):
            (self.folder / name).mkdir(exist_ok=True)
        for name, pages in APPS.items():
            (self.folder / name / "__init__.py").write_text(APP.format(name=name, pages=pages))
            (self.folder / name / "Chat.html").write_text("{{ block content }}{{ chat }}{{ endblock }}")
        self.variables = {
            "OTREE_PRODUCTION": "1",
            "DATABASE_URL": f"postgresql://{DATABASE_USER}@/otree?host={home.socket_folder}",
            "PATH": str(programs),
        }
        self.query("postgres", "CREATE DATABASE otree")
        subprocess.run(
            [self.program, "resetdb", "--noinput"], stdout=sys.stderr, check=True, **self.options()
        )

    def command(self) -> Sequence[object]:
        return [self.program, "prodserver", f"127.0.0.1:{self.port}"]

    async def pairs(self, count: int) -> list[Pair]:
        if not self.widgets:
            for page in await some_at_a_time(map(_follow, await self._links("talk", 2 * count))):
                self.widgets.append(json.loads(page.partition("varsFromDjango = ")[2].partition(";\n")[0]))
        channels: defaultdict[str, Pair] = defaultdict(list)
        for talker in await some_at_a_time(map(self._connect, self.widgets)):
            channels[talker.widget["channel"]].append(talker)
        return list(channels.values())

    async def pair_a_burst(self, count: int) -> float:
        links, began = await self._links("burst", count), time.perf_counter()
        return max(await asyncio.gather(*map(self._arrive, links))) - began

    def stored(self) -> list[str]:
        return self.query("otree", "SELECT body FROM otree_chatmessage")

    async def _links(self, app: str, count: int) -> list[str]:
        async with httpx.AsyncClient(base_url=self.url, timeout=600, trust_env=False) as http:
            made = await http.post(
                "/api/sessions", json={"session_config_name": app, "num_participants": count}
            )
            session = (await http.post(f"/api/get_session/{made.json()['code']}", json={})).json()
        return [f"{self.url}/InitializeParticipant/{each['code']}" for each in session["participants"]]

    async def _connect(self, widget: dict[str, Any]) -> OTreeTalker:
        talker = OTreeTalker(widget)
        await talker.connect(f"ws://127.0.0.1:{self.port}{widget['socket_path']}")
        await talker.has_history.wait()
        return talker

    async def _arrive(self, link: str) -> float:
        """When this worker learnt of a partner. The chat's page, which comes next, is not waited for."""
        page = await _follow(link, until="/Chat/")
        if not (path := re.search(r'makeReconnectingWebSocket\("(.+?)"', page)):
            return time.perf_counter()
        url = f"ws://127.0.0.1:{self.port}{path[1].replace('&amp;', '&')}"
        async with connect(url, proxy=None, ping_interval=None, open_timeout=300) as socket:
            await socket.recv()
            return time.perf_counter()


async def _follow(url: str, until: str | None = None) -> str:
    while onward := re.search(r"^location: (\S+)", page := await fetch(url), re.MULTILINE):
        if until and until in onward[1]:
            break
        url = urljoin(url, onward[1])
    return page
