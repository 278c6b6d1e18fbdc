"""Simulated image searches, and their report."""

from pathlib import Path
from typing import Any

import click

from crowdchat.cli import job_options, systems
from crowdchat.cli.datasets import read_split
from crowdchat.cli.shared import force_option, json_option, report
from crowdchat.corpus.forms import FEEDBACK
from crowdchat.corpus.queries import find_dataset
from crowdchat.errors import InputError
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.terminal import note
from evaluation.jobs.planning import Planner, resolve
from evaluation.reports.search import score_searches, search_as_text, write_search_report
from evaluation.reports.search_records import simulated_runs
from evaluation.systems.choices import read_choice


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
    job_options.require_models_extra()
    if out and out.exists() and not out.is_dir():
        raise InputError(f"--out takes a folder, and {out} is a file; choose another name.")
    with open_home(create=False):
        dataset, planner, models = find_dataset(data), Planner(again), {}
        for name in names:
            choice = systems.with_trained_model(read_choice(name, {}, {}), FEEDBACK, dataset)
            if (saved := resolve(choice, Path()).saved) is None:
                raise InputError(f"{choice.label} cannot search; name a trained search-retriever.")
            models[choice.label] = saved
        simulator = simulator or next(
            filter(None, (each.card.get("simulator") for each in models.values())), None
        )
        if out:
            systems.check_writable(out / "search.json")
        jobs = {label: planner.search(model, dataset, simulator, how) for label, model in models.items()}
        if not job_options.wait_or_detach(list(jobs.values()), planner.started, detach, as_json):
            return
        runs = [run for label, job in jobs.items() for run in simulated_runs(job, label)]
        found = score_searches(runs)
        if out:
            write_search_report(found, runs, out)
    report(as_json, found, search_as_text(found))
    if out:
        note(f"Wrote the tables, the plot and failures.html to {out}.")
