"""A turn and the gallery's first page, in a small study and in one with a million turns and 100,000 images.

Usage: python -m benchmarks.history
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from functools import partial
from statistics import median

from benchmarks.load.bench import open_bench
from benchmarks.load.crowd import Crowdchat, CrowdTalker
from benchmarks.load.traffic import Traffic, fetch

SMALL, LARGE = (100, 100), (100_000, 166_667)  # images, and chats
TURNS, SAMPLES = 6, 500
PAUSE_SECONDS = 0.02  # or a turn would wait for the next group commit, which would hide its cost
NEW_ID = "1000000 + n"


def multiply(server: Crowdchat, table: str, count: int, **changes: str) -> None:
    """Adds copies of the table's first row. `changes` are SQL, in which `n` counts from 0."""
    table = f"crowdchat_{table}"
    columns = server.query(
        "postgres",
        f"SELECT attname FROM pg_attribute WHERE attrelid = '{table}'::regclass "
        "AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
    )
    values = ", ".join(changes.get(name, f'"{name}"') for name in columns)
    rows = f"(SELECT * FROM {table} LIMIT 1) AS first, generate_series(0, {count - 1}) AS n"
    server.query("postgres", f"INSERT INTO {table} SELECT {values} FROM {rows}")


def fill(server: Crowdchat, images: int, chats: int) -> None:
    unique = "md5(n::text)"
    multiply(server, "corpus_image", images, id=NEW_ID, fingerprint=unique)
    order = {"uses": "n % 3", "rank_in_tag": "n", "lot": "n"}
    multiply(server, "lobby_galleryitem", images, image_id=NEW_ID, **order)
    done = {"status": "'complete'", "is_screened": "true", "image_id": f"{NEW_ID} % {images}"}
    multiply(server, "corpus_conversation", chats, id=NEW_ID, public_id=unique, **done)
    ended = {"phase": "'ended'", "ending": "'complete'", "deadline": "NULL"}
    multiply(server, "lobby_room", chats, id=NEW_ID, conversation_id=NEW_ID, **ended)
    place = {"conversation_id": f"{NEW_ID} / {TURNS}", "number": f"1 + n % {TURNS}"}
    multiply(server, "corpus_turn", chats * TURNS, id=NEW_ID, client_id=unique, **place)


async def prepare(server: Crowdchat, size: tuple[int, int]) -> dict[str, Callable[[], Awaitable[object]]]:
    [pair], traffic = await server.pairs(1), Traffic()
    await traffic.turn(pair)
    await asyncio.to_thread(fill, server, *size)
    for statement in ("VACUUM ANALYZE", "CHECKPOINT"):
        await asyncio.to_thread(server.query, "postgres", statement)
    choosing = [await CrowdTalker(link).arrive() for link in await server.enrol(2)]
    for talker in choosing:
        await talker.reach("ready")
        await talker.send(type="ready", room=talker.room["id"])
    await asyncio.gather(*(talker.reach("picking") for talker in choosing))
    [picker] = [talker for talker in choosing if talker.room["i_pick"]]
    return {"A turn": partial(traffic.turn, pair), "The gallery": partial(fetch, f"{picker.link}gallery")}


async def compare(small: Crowdchat, large: Crowdchat) -> None:
    actions = {small: await prepare(small, SMALL), large: await prepare(large, LARGE)}
    times: defaultdict[tuple[str, Crowdchat], list[float]] = defaultdict(list)
    for name in actions[small]:
        for server in (small, large) * SAMPLES:  # in turn, so that a busy moment slows both alike
            await asyncio.sleep(PAUSE_SECONDS)
            began = time.perf_counter()
            if not await actions[server][name]():
                raise SystemExit("A turn was lost.")
            times[name, server].append(1000 * (time.perf_counter() - began))
        print(f"{name}: {median(times[name, small]):.2f} ms small, {median(times[name, large]):.2f} ms large")


def main() -> None:
    with ExitStack() as stack:
        benches = [stack.enter_context(open_bench()) for _ in range(2)]
        servers = [Crowdchat(bench.home, bench.folder) for bench in benches]
        for server in servers:
            stack.enter_context(server.running())
        asyncio.run(compare(*servers))


if __name__ == "__main__":
    main()
