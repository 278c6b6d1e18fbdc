from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from annotation.quality import FILTERS
from crowdchat.errors import InputError
from crowdchat.runtime.terminal import counted, json_option, note, report

_COLUMNS = {
    "rater": "who rated",
    "item": "what the candidates are for",
    "system": "whose candidate was rated",
    "rating": "the rating",
    "criterion": "what the rating is of",
    "task": "the task",
    "split": "the split",
    "seconds": "the time taken",
    "gold": "the right answer, where one is known",
}


@click.group()
def score() -> None:
    """Turn ratings into scores. Needs no database."""


def _column_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for column, meaning in reversed(_COLUMNS.items()):
        command = click.option(f"--{column}", metavar="HEADING", help=f"The column of {meaning}.")(command)
    return command


@score.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--filter", type=click.Choice(FILTERS, case_sensitive=False), default="robust", show_default=True
)
@click.option(
    "--control", "controls", metavar="SYSTEM", multiple=True, help="A system that is known to be bad."
)
@click.option("--keep", metavar="RATER", multiple=True, help="Keep this rater, whatever the filter finds.")
@click.option(
    "--exclude", metavar="RATER", multiple=True, help="Exclude this rater, whatever the filter finds."
)
@click.option("--missing", metavar="TEXT", multiple=True, help="Count this, such as NA, as an empty rating.")
@click.option(
    "--answer", "answers", metavar="HEADING", multiple=True, help="In an MTurk file, read only these."
)
@_column_options
@click.option(
    "--out", type=click.Path(path_type=Path), help="A folder for JSON, CSV, Markdown, LaTeX and plots."
)
@json_option
def ratings(
    file: Path,
    filter: str,
    controls: tuple[str, ...],
    keep: tuple[str, ...],
    exclude: tuple[str, ...],
    missing: tuple[str, ...],
    answers: tuple[str, ...],
    out: Path | None,
    as_json: bool,
    **headings: str | None,
) -> None:
    """Filter spammers from a table of ratings, and score each system."""
    from evaluation.ratings_file import read_ratings
    from evaluation.reports.human import build_report, judge_raters
    from evaluation.reports.tables import as_text

    read = read_ratings(
        file, {column: name for column, name in headings.items() if name is not None}, missing, answers
    )
    try:
        verdicts = judge_raters(read.ratings, filter, controls=controls, keep=keep, exclude=exclude)
        scores = build_report(read.ratings, verdicts)
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    scores |= {
        "filter": filter,
        "missing": read.missing,
        "rejected": read.rejected,
        "repeated": read.repeated,
    }
    if out:
        from evaluation.reports.files import write_report

        if file.resolve().parent == out.resolve() and file.stem in ("scores", "comparisons"):
            raise InputError(f"{file} would be overwritten by the report; choose another --out.")
        write_report(scores, out)
    report(as_json, scores, as_text(scores))
    for count, what in (
        (read.missing, "Counted {} as missing."),
        (read.rejected, "Left out {} from rejected assignments."),
        (read.repeated, "Averaged {} with the same rater's earlier one; is there a column for --criterion?"),
    ):
        if count:
            note(what.format(counted(count, "rating")))
    if out:
        note(f"Wrote the tables and plots to {out}.")
