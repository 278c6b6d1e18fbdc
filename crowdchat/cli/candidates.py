"""From a list of systems to a rating task; and BLEU for candidates in files."""

from pathlib import Path
from typing import Any

import click

from crowdchat.cli import job_options
from crowdchat.cli.datasets import read_split
from crowdchat.cli.score import tokenize_option
from crowdchat.cli.shared import PATH, column_options, json_option, out_option, report
from crowdchat.corpus.queries import find_dataset
from crowdchat.corpus.tables.columns import describe_columns
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.terminal import note
from evaluation.candidates.evaluating import evaluate_files
from evaluation.candidates.rating_study import make_rating_study
from evaluation.reports.automatic import automatic_as_text


@click.command()
@click.argument("systems", metavar="SYSTEM...", nargs=-1, required=True)
@job_options.data_option
@click.option("--out", type=PATH, required=True, help="A folder for the study, which names it.")
@click.option(
    "--task", type=job_options.TASK, help="Default: question and response, as far as the dataset has them."
)
@click.option("--split", callback=read_split, help="Default: validation and test.")
@click.option("--sample", type=click.IntRange(1), help="Only this many items, at random.")
@click.option("--train-on", metavar="NAME", help="Default: the train split of --data.")
@job_options.set_option
@job_options.detach_option
@json_option
def candidates(
    systems: tuple[str, ...], data: str, out: Path, detach: bool, as_json: bool, **options: Any
) -> None:
    """Train and run each system, and make a study in which raters compare them. It is left for you to launch.

    A SYSTEM is as for `generate`, and may end in :greedy, :beam or :reranked.
    """
    with open_home(create=False):
        study, bleu = job_options.wait_or_detach(
            make_rating_study(systems, data, out, **options), detach, as_json
        )
    status = study.as_json()
    lines = [
        f'The study "{study.name}" has {status["rating"]["items"]:,} items to rate.',
        f"Its consent text, pay and quota are set in {out / 'study.toml'}.",
        f"Next: crowdchat study launch {study.name} && crowdchat serve",
    ]
    report(as_json, status | {"bleu": bleu}, "\n".join([automatic_as_text(bleu), "", *lines]))
    for remark in (*status["candidates"]["notes"][1:], *status["rating"]["notes"]):
        note(f"Note: {remark}.")


@click.command()
@click.argument("files", metavar="FILE...", type=PATH, nargs=-1, required=True)
@job_options.data_option
@click.option("--task", type=job_options.TASK, help="For rows that name none.")
@column_options(
    text="what the system wrote", system="the system's name", id="the item's id", image="the item's image"
)
@out_option("A folder for JSON, CSV, Markdown and LaTeX.")
@tokenize_option
@json_option
def evaluate(files: tuple[Path, ...], data: str, as_json: bool, **options: Any) -> None:
    """BLEU and distinct-n of files of candidates, against a dataset's references."""
    with open_home(create=False):
        found = evaluate_files(files, find_dataset(data), **options)
    lines = [f"{path}\n{describe_columns(columns)}\n" for path, columns in found.columns.items()]
    report(as_json, vars(found), "\n".join([*lines, automatic_as_text(found.bleu)]))
    for remark in found.notes:
        note(f"{remark}.")
