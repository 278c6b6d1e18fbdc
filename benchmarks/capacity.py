"""Thousands of workers at a human pace on one web process, and its memory while they stay.

Usage: python -m benchmarks.capacity [--json]
"""

import asyncio
import json
import random
from collections.abc import Sequence
from statistics import linear_regression, median
from typing import Any, cast

import click
import psutil

from benchmarks.load.bench import Bench, open_bench
from benchmarks.load.crowd import Crowdchat, CrowdTalker
from benchmarks.load.server import cpu_seconds, stolen_seconds
from benchmarks.load.traffic import Pair, Traffic, percentile, some_at_a_time

SECONDS_A_TURN, RELOADS_A_SECOND, RESTLESS_PAIRS = 15, 2, 20


async def reload_forever(pairs: Sequence[Pair], traffic: Traffic) -> None:
    """So that a leak for each page or socket shows too."""
    chance = random.Random(0)
    while True:
        pair = chance.choice(pairs)
        await pair[0].close()
        pair[0] = await CrowdTalker(cast(CrowdTalker, pair[0]).link).arrive()
        await traffic.turn(pair)
        await asyncio.sleep(1 / RELOADS_A_SECOND)


async def soak(
    bench: Bench, server: Crowdchat, process: psutil.Process, workers: int, minutes: int
) -> dict[str, Any]:
    server.links = await server.enrol(workers + 2 * RESTLESS_PAIRS)
    [web] = [child for child in process.children() if "web" in child.cmdline()]
    empty = web.memory_info().rss
    pairs, traffic = await server.pairs(len(server.links) // 2), Traffic()
    steady, delays, web_mb, all_mb = pairs[RESTLESS_PAIRS:], list[float](), [], []
    reloading = asyncio.create_task(reload_forever(pairs[:RESTLESS_PAIRS], reloads := Traffic()))
    cpu_before, web_before = cpu_seconds(process, bench.postgres), cpu_seconds(web)
    stolen = stolen_seconds()
    for minute in range(1, minutes + 1):
        delays += (latest := await traffic.paced(steady, len(steady) / SECONDS_A_TURN, 60))
        web_mb.append(web.memory_info().rss / 1e6)
        all_mb.append(sum(each.memory_info().rss for each in (process, *process.children())) / 1e6)
        click.echo(f"Minute {minute}: p99 {percentile(latest, 99):.0f} ms, {web_mb[-1]:.1f} MB", err=True)
    if reloading.done():
        reloading.result()
    reloading.cancel()
    found = {
        "workers": workers,
        "turns": len(delays),
        "reloads": len(reloads.sent),
        "p50_ms": median(delays),
        "p99_ms": percentile(delays, 99),
        "kb_a_connection": (max(web_mb) * 1e6 - empty) / len(server.links) / 1000,
        "web_mb_by_minute": web_mb,
        "all_mb_by_minute": all_mb,
        "mb_a_minute": linear_regression(range(minutes), all_mb).slope,
        "cores": (cpu_seconds(process, bench.postgres) - cpu_before) / (60 * minutes),
        "web_cores": (cpu_seconds(web) - web_before) / (60 * minutes),
        "stolen": (stolen_seconds() - stolen) / (60 * minutes),
        "lost": traffic.lost(server.stored()),
    }
    await some_at_a_time(talker.close() for pair in steady for talker in pair)
    return found


@click.command(help=__doc__)
@click.option("--json", "as_json", is_flag=True)
@click.option("--workers", default=5000, show_default=True)
@click.option("--minutes", default=15, type=click.IntRange(2), show_default=True)
def main(as_json: bool, workers: int, minutes: int) -> None:
    with open_bench() as bench, (server := Crowdchat(bench.home, bench.folder)).running() as process:
        found = asyncio.run(soak(bench, server, process, workers, minutes))
    click.echo(json.dumps(found, indent=None if as_json else 1))


if __name__ == "__main__":
    main()
