"""The console's pages, an export's memory, and live chats during a release, at two sizes of study.

Usage: python -m benchmarks.console [FOLDER]    (a FOLDER keeps the two homes for the next run)
"""

import asyncio
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median, quantiles

import httpx
from bs4 import BeautifulSoup

from crowdchat.rehearsal.bot_log import BotLog
from crowdchat.rehearsal.bots import work_study
from crowdchat.rehearsal.client import Frame
from crowdchat.rehearsal.entry_routes import EntryRoute
from crowdchat.runtime.bootstrap import open_home

SIZES, SAMPLES, QUIET_SECONDS = (4222, 42_220), 21, 30
STUDY = "/console/studies/large/"
QUERIES = (
    *("conversations/?q=what", "conversations/?q=word7000+word3", "conversations/?q=absent"),
    *("conversations/?flag=pasted", "conversations/?show=excluded", "conversations/?before=100"),
    *("workers/?q=Achat5", "raters/?show=all", "rooms/1/", "preview/rating/an-item/"),
)


def fill(home: Path, count: int) -> None:
    os.environ["CROWDCHAT_HOME"] = str(home)
    with open_home(), tempfile.TemporaryDirectory() as folder:
        from benchmarks.large_study import make_studies

        make_studies(Path(folder), count)


def start(home: Path, *arguments: object) -> "subprocess.Popen[str]":
    return subprocess.Popen(
        [sys.executable, "-m", "crowdchat", *map(str, arguments)],
        env=os.environ | {"CROWDCHAT_HOME": str(home)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@contextmanager
def signed_in(home: Path) -> Iterator[httpx.Client]:
    with start(home, "serve", "--port", 0) as server:
        try:
            links = (re.match(r"Console: (\S+)/console/", line) for line in server.stdout or ())
            link = next(filter(None, links))
            with httpx.Client(base_url=link[1], timeout=120, trust_env=False) as client:
                form = {"csrfmiddlewaretoken": client.get("/console/login/").cookies["csrftoken"]}
                form |= {
                    "username": "researcher",
                    "password": (home / "console-password").read_text().strip(),
                }
                client.post("/console/login/", data=form)
                while "counted in the background" in client.get(STUDY).text:
                    time.sleep(1)
                yield client
        finally:
            server.terminate()


def pages_of(client: httpx.Client) -> dict[str, str]:
    page = BeautifulSoup(client.get(f"{STUDY}conversations/").text, "html.parser")
    paths = [str(link["href"]) for link in page.select(".tabs a")] + [STUDY + query for query in QUERIES]
    named = {path.removeprefix(STUDY) or "overview": path for path in ("/console/", "/console/log/", *paths)}
    worker = page.select("a.who")[0]
    return named | {"a worker": str(worker["href"]), "their chats": f"{STUDY}conversations/?q={worker.text}"}


def time_pages(clients: list[httpx.Client]) -> None:
    """The two sizes in turn, so that a busy moment on the machine slows both alike."""
    pages = list(map(pages_of, clients))
    for name in pages[0]:
        rounds = [
            [1000 * each.get(at[name]).raise_for_status().elapsed.total_seconds() for each, at in pairs]
            for pairs in [list(zip(clients, pages, strict=True))] * SAMPLES
        ]
        small, large = map(median, zip(*rounds, strict=True))
        slowest = max(times[1] for times in rounds)
        print(f"{name:36} {small:4.0f} ms {large:4.0f} ms  x{large / small:.2f}  slowest {slowest:.0f} ms")


def finish(process: "subprocess.Popen[str]", began: float, meanwhile: Callable[[], object]) -> str:
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        meanwhile()
    if ended[1]:
        raise SystemExit(process.communicate()[0])
    return f"{time.monotonic() - began:.0f} s, {ended[2].ru_maxrss / 1024:,.0f} MB"


def chat_once(route: EntryRoute, gaps: list[float]) -> None:
    """Adds the time from each turn being sent until the partner has it."""
    sent: list[float] = []

    def next_turn(room: Frame) -> str:
        if room["turn_count"] > 2:  # the first turns wait for the photo
            gaps.append(1000 * (time.monotonic() - sent[-1]))
        sent.append(time.monotonic())
        return "Is it?"

    asyncio.run(work_study(route, [], 1, route.visitors, BotLog(), lambda *_: None, script=next_turn))


def time_release(home: Path, client: httpx.Client, out: Path) -> None:
    route, quiet, busy = EntryRoute(str(client.base_url.join("/join/live/"))), list[float](), list[float]()
    began = time.monotonic()
    while time.monotonic() - began < QUIET_SECONDS:
        chat_once(route, quiet)
    began, release = time.monotonic(), start(home, "release", "large", "--out", out)
    print(f"release: {finish(release, began, lambda: chat_once(route, busy))}")
    for when, gaps in (("before", quiet), ("during", busy)):
        spread = f"median {median(gaps):.0f} ms, 99% {quantiles(gaps, n=100, method='inclusive')[-1]:.0f} ms"
        print(f"{len(gaps):,} turns {when} it: {spread}, slowest {max(gaps):.0f} ms")


def main() -> None:
    os.environ.pop("DATABASE_URL", None)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        homes = [Path(sys.argv[1] if sys.argv[1:] else scratch).resolve() / str(count) for count in SIZES]
        for home, count in zip(homes, SIZES, strict=True):
            if not home.exists():
                (filling := multiprocessing.Process(target=fill, args=[home, count])).start()
                filling.join()
        clients = [stack.enter_context(signed_in(home)) for home in homes]
        time_pages(clients)
        for name in ("jsonl", "parquet", "csv"):
            for home in homes:
                began, export = (
                    time.monotonic(),
                    start(home, "export", "large", "--out", scratch / f"a.{name}"),
                )
                print(f"export of {home.name} as {name}: {finish(export, began, lambda: time.sleep(0.1))}")
        time_release(homes[-1], clients[-1], scratch / "release")


if __name__ == "__main__":
    main()
