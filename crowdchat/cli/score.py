from collections.abc import Callable
from pathlib import Path
from typing import Any
from unicodedata import is_normalized

import click

from annotation.quality import FILTERS
from crowdchat.cli.shared import force_option, json_option, report
from crowdchat.cli.tokenising import tokenize_option
from crowdchat.errors import InputError
from crowdchat.runtime.terminal import counted, note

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
    """Turn ratings, text or ranks into scores. Needs no database."""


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
    "--scale",
    default="",
    metavar="SCALE",
    help="The scale: a range such as 1-5, or words from worst to best such as Poor,Fair,Good.",
)
@click.option(
    "--wide",
    default="",
    metavar="ROLE",
    help="There is a column of ratings for each system, rater, criterion or item. "
    "For headings with two parts, give two, as in system,criterion.",
)
@click.option(
    "--answer",
    "answers",
    metavar="HEADING",
    multiple=True,
    help="In an MTurk batch or a wide table, read ratings only from this column. May be repeated.",
)
@click.option(
    "--ignore", "ignored", metavar="HEADING", multiple=True, help="Leave this column out. May be repeated."
)
@_column_options
@click.option(
    "--out", type=click.Path(path_type=Path), help="A folder for JSON, CSV, Markdown, LaTeX and plots."
)
@force_option
@json_option
def ratings(
    file: Path,
    filter: str,
    controls: tuple[str, ...],
    keep: tuple[str, ...],
    exclude: tuple[str, ...],
    missing: tuple[str, ...],
    scale: str,
    wide: str,
    answers: tuple[str, ...],
    ignored: tuple[str, ...],
    out: Path | None,
    as_json: bool,
    **headings: str | None,
) -> None:
    """Filter spammers from a table of ratings, and score each system."""
    from evaluation.reports.tables import as_text
    from evaluation.scoring.ratings import build_report, judge_raters
    from evaluation.scoring.ratings_file import read_ratings

    renamed = {column: name for column, name in headings.items() if name is not None}
    read = read_ratings(file, renamed, missing, answers, scale=scale, wide=wide, ignored=ignored)
    try:
        verdicts = judge_raters(read.ratings, filter, controls=controls, keep=keep, exclude=exclude)
        scores = build_report(read.ratings, verdicts, read.scale)
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    scores |= {
        "filter": filter,
        "missing": read.missing,
        "rejected": read.rejected,
        "repeated": read.repeated,
        "columns": read.columns.as_json(),
    }
    if out:
        from evaluation.reports.files import write_report

        if file.resolve().parent == out.resolve() and file.stem in ("scores", "comparisons"):
            raise InputError(f"{file} would be overwritten by the report; choose another --out.")
        write_report(scores, out)
    report(as_json, scores, f"{read.columns.as_text()}\n\n{as_text(scores)}")
    for count, what in (
        (read.missing, "Counted {} as missing."),
        (read.rejected, "Left out {} from rows marked as rejected, a preview or surplus."),
        (
            read.repeated,
            "Averaged {} with the same rater's earlier one; is a --system or --criterion unread?",
        ),
    ):
        if count:
            note(what.format(counted(count, "rating")))
    if out:
        note(f"Wrote the tables and plots to {out}.")


@score.command()
@click.argument("hypotheses", type=click.Path(path_type=Path))
@click.argument("references", type=click.Path(path_type=Path), nargs=-1, required=True)
@click.option("--lowercase", is_flag=True, help="Ignore letter case, as `generate` and `report` do.")
@click.option(
    "--ratings",
    "ratings_file",
    type=click.Path(path_type=Path),
    help="People's rating of each hypothesis, one a line.",
)
@tokenize_option
@json_option
def bleu(
    hypotheses: Path,
    references: tuple[Path, ...],
    lowercase: bool,
    ratings_file: Path | None,
    tokenize: str | None,
    as_json: bool,
) -> None:
    """BLEU of line-aligned text files, by sacrebleu. An empty line is no reference."""
    from evaluation.reports.automatic import describe_correlation
    from evaluation.reports.layout import interval
    from evaluation.scoring.aligned_files import read_aligned, read_numbers
    from evaluation.scoring.bleu import Bleu, correlation

    texts, *columns = read_aligned([hypotheses, *references, *filter(None, [ratings_file])])
    human = read_numbers(ratings_file, columns.pop()) if ratings_file else []
    wanted = [[text for text in row if text] for row in zip(*columns, strict=True)]
    metric = Bleu([each or [""] for each in wanted], lowercase=lowercase, tokenize=tokenize)
    pairs = zip(metric.each(texts), human, strict=True) if human else ()
    found: dict[str, Any] = metric.judge(texts) | {
        "items": len(texts),
        **{f"distinct_{order}": metric.distinct(texts, order) for order in (1, 2)},
        "correlation": correlation([(score, rating) for score, rating in pairs if rating is not None]),
    }
    lines = [
        f"BLEU {found['bleu']:.2f} {interval(found)} over {counted(len(texts), 'item')}",
        f"Distinct-1 {found['distinct_1']:.3f}, distinct-2 {found['distinct_2']:.3f}",
        *([describe_correlation(found["correlation"], "lines")] if found["correlation"] else []),
        found["signature"],
    ]
    report(as_json, found, "\n".join(lines))
    if lacking := [number for number, each in enumerate(wanted, 1) if not each]:
        note(
            f"{counted(len(lacking), 'line')}, from line {lacking[0]}, had no reference, and matched nothing."
        )
    if not all(is_normalized("NFC", line) for lines in (texts, *columns) for line in lines):
        note("Some accents are stored apart from their letters; as in sacrebleu, they match only their like.")
    if ratings_file and not found["correlation"]:
        note("There is no correlation: it needs three rated lines, and both sides must vary.")


@score.command()
@click.argument("ranks", type=click.Path(path_type=Path))
@click.option(
    "--dialogs", type=click.Path(path_type=Path), required=True, help="The VisDial file that was ranked."
)
@click.option("--dense", type=click.Path(path_type=Path), help="Its dense annotations, for NDCG.")
@json_option
def visdial(ranks: Path, dialogs: Path, dense: Path | None, as_json: bool) -> None:
    """MRR, recall, mean rank and NDCG of a Visual Dialog ranks file."""
    from evaluation.scoring.visdial import ranking_as_text, score_files

    found = score_files(ranks, dialogs, dense)
    report(as_json, found, ranking_as_text(found))
