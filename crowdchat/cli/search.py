"""Simulated image searches, and their report."""

from pathlib import Path
from typing import Any

import click

from crowdchat.cli import job_options
from crowdchat.cli.datasets import read_split
from crowdchat.cli.shared import force_option, json_option, report
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.terminal import note
from evaluation.jobs import actions
from evaluation.jobs.planning import SearchOptions
from evaluation.reports.search import search_as_text


@click.command()
@click.argument("names", metavar="SYSTEM...", nargs=-1, required=True)
@job_options.data_option
@click.option(
    "--split", default="test", show_default=True, callback=read_split, help="Both targets and gallery."
)
@click.option("--rounds", type=click.IntRange(1, 50), default=5, show_default=True)
@click.option(
    "--simulator", help="A saved relative-captioner. Default: the one that trained the first system."
)
@click.option(
    "--sample", type=click.IntRange(1, 100_000), default=10_000, show_default=True, help="Targets, at most."
)
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, show_default=True)
@click.option(
    "--out", type=click.Path(path_type=Path), help="A folder for the tables, the plot and the failures."
)
@job_options.again_option
@job_options.detach_option
@force_option
@json_option
def search(
    names: tuple[str, ...],
    data: str,
    simulator: str | None,
    out: Path | None,
    again: bool,
    detach: bool,
    as_json: bool,
    **how: Any,
) -> None:
    """Have retrievers search for each image against a simulated seeker, and report by round.

    A SYSTEM is search-retriever, search-no-history, search-attributes, or a saved model of one of those.
    """
    with open_home(create=False):
        submission = actions.search(
            names, data, SearchOptions(**how), simulator=simulator, out=out, again=again
        )
        found = job_options.wait_or_detach(submission, detach, as_json)
    report(as_json, found, search_as_text(found))
    if out:
        note(f"Wrote the tables, the plot and failures.html to {out}.")
