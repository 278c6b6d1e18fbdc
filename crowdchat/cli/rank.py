"""Ranking the answer options of Visual Dialog rounds."""

from pathlib import Path
from typing import Any

import click

from crowdchat.cli import job_options
from crowdchat.cli.datasets import read_split
from crowdchat.cli.shared import force_option, json_option, report
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.terminal import counted
from evaluation.jobs import actions
from evaluation.scoring.visdial import ranking_as_text


@click.command()
@click.argument("system")
@job_options.data_option
@click.option("--split", callback=read_split, help="[default: test; for frequency and random, all but train]")
@click.option("--out", type=click.Path(path_type=Path), required=True, help="The ranks file to write.")
@click.option(
    "--decoder",
    type=click.Choice(["ranking", "generating"], case_sensitive=False),
    default="ranking",
    show_default=True,
)
@click.option("--model", help="A saved model.")
@click.option(
    "--seed", type=click.IntRange(0), default=0, show_default=True, help="For frequency and random."
)
@job_options.again_option
@job_options.detach_option
@force_option
@json_option
def rank(system: str, data: str, out: Path, detach: bool, as_json: bool, **options: Any) -> None:
    """Rank each round's answer options, and print the metrics.

    SYSTEM is vd-concat, vd-attention, vd-text, a saved model of one of those, frequency or random.
    """
    with open_home(create=False):
        submission = actions.rank(system, data, out, **options)
        ranked, metrics = job_options.wait_or_detach(submission, detach, as_json)
    about = {"ranked": ranked, "system": system, "out": str(out)}
    if submission.jobs:
        about["job"] = submission.jobs[0].pk
    text = f"Wrote the ranks of {counted(ranked, 'round')} to {out}.\n{ranking_as_text(metrics)}"
    report(as_json, metrics | about, text)
