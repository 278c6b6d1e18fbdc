"""From a list of systems to a rating task; and BLEU for candidates in files."""

from pathlib import Path
from typing import Any

import click
import tomli_w

from annotation.kinds.candidates import CandidateReader
from annotation.kinds.rating_inputs import read_outputs
from crowdchat.cli import job_options
from crowdchat.cli.column_options import column_options, named_columns
from crowdchat.cli.datasets import read_split
from crowdchat.cli.shared import force_option, json_option, report
from crowdchat.cli.tokenising import tokenize_option
from crowdchat.corpus.forms import FEEDBACK
from crowdchat.corpus.items import TASKS, read_openings
from crowdchat.corpus.queries import find_dataset
from crowdchat.errors import InputError
from crowdchat.files import replacing
from crowdchat.recruiting.status import study_summary
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.terminal import note
from crowdchat.studies.actions.lifecycle import ImageOptions, create_study, give_go_ahead, update_study
from crowdchat.studies.models import Study
from crowdchat.studies.settings import STUDY_FORMAT, default_text, name_from
from crowdchat.studies.studyfile import load_study_file
from evaluation.candidates.actions import open_ratings_after
from evaluation.candidates.stage import CandidateStage
from evaluation.models import Job, SavedModel
from evaluation.reports.automatic import Written, automatic_as_text, score_automatically, write_automatic
from evaluation.reports.study_bleu import candidates_in
from evaluation.systems.baselines.settings import CAPTIONER
from evaluation.systems.choices import Choice, read_choice, share_settings
from evaluation.systems.datasets import items_by_conversation

TRAIN_SHARE = 0.8  # of the images that have no split yet
_HEADING = "# Edit the consent text, pay and quota, and apply them with `crowdchat study update`.\n\n"


@click.command()
@click.argument("systems", metavar="SYSTEM...", nargs=-1, required=True)
@job_options.data_option
@click.option(
    "--out", type=click.Path(path_type=Path), required=True, help="A folder for the study, which names it."
)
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
    systems: tuple[str, ...],
    data: str,
    out: Path,
    task: str | None,
    split: str,
    sample: int | None,
    train_on: str | None,
    settings: dict[str, Any],
    detach: bool,
    as_json: bool,
) -> None:
    """Train and run each system, and make a study in which raters compare them. It is left for you to launch.

    A SYSTEM is as for `generate`, and may end in :greedy, :beam or :reranked.
    """
    choices = share_settings([read_choice(each, {}, {}) for each in systems], settings)
    job_options.require_models_extra(choices)
    with open_home(create=False):
        written: dict[str, Any] = {"systems": list(map(_from_anywhere, systems)), "data": train_on}
        written["settings"] = {key: _from_anywhere(value) for key, value in settings.items()}
        task = task or (FEEDBACK if any(map(_is_captioner, choices)) else None)
        rating = {"tasks": task and [task], "splits": split and [split], "sample": sample}
        values = {"format": STUDY_FORMAT, "name": name_from(out.resolve().name), "dataset": data}
        values["consent"] = default_text("consent")
        if not train_on and any(each.kind and each.kind.is_trained for each in choices):
            values["splits"] = {"train": TRAIN_SHARE}
        values["candidates"] = {key: value for key, value in written.items() if value}
        values["rating"] = {key: value for key, value in rating.items() if value} | {
            "answers_per_item": 7,
            "per_item": 0.05,
        }
        running = set(Job.objects.filter(state__in=Job.UNFINISHED))
        study = _create_or_resume(out / "study.toml", values)
        give_go_ahead(study, [CandidateStage()])  # to any endpoint, which was named just now
        jobs = list(Job.objects.filter(runs__candidate_set__study=study).order_by("pk"))
        own = [each for job in jobs for each in (job, job.after) if each and each not in running]
        if not job_options.wait_or_detach(jobs, own, detach, as_json):
            return
        open_ratings_after(jobs[0].pk)
        status, groups = study_summary(study).as_json(), score_automatically(candidates_in(study))
    lines = [
        f'The study "{study.name}" has {status["rating"]["items"]:,} items to rate.',
        f"Its consent text, pay and quota are set in {out / 'study.toml'}.",
        f"Next: crowdchat study launch {study.name} && crowdchat serve",
    ]
    report(as_json, status | {"bleu": groups}, "\n".join([automatic_as_text(groups), "", *lines]))
    for remark in (*status["candidates"]["notes"][1:], *status["rating"]["notes"]):
        note(f"Note: {remark}.")


def _is_captioner(choice: Choice) -> bool:
    return (
        choice.system == CAPTIONER or SavedModel.objects.filter(name=choice.system, system=CAPTIONER).exists()
    )


def _from_anywhere(value: Any) -> Any:
    """A path typed here must still hold when it is read from the study's folder."""
    source = value.rpartition(":")[0] if isinstance(value, str) and ".py:" in value else value
    if (
        isinstance(source, str)
        and 0 < len(source) < 200
        and ("." in source or "/" in source)
        and Path(source).exists()
    ):
        return str(Path(source).resolve()) + value.removeprefix(source)
    return value


def _create_or_resume(path: Path, values: dict[str, Any]) -> Study:
    text, was_there = (_HEADING + tomli_w.dumps(values, multiline_strings=True)).encode(), path.exists()
    if was_there and path.read_bytes() != text:
        raise InputError(
            f"{path} holds another study; choose another --out, or edit it and run `study update`."
        )
    new_folders = [folder for folder in path.absolute().parents if not folder.exists()]
    with replacing(path) as file:
        file.write(text)
    try:
        study_file = load_study_file(path)
        if was_there and (study := Study.objects.filter(name=values["name"]).first()):
            return update_study(study, study_file, ImageOptions())[0]
        if Study.objects.filter(name=values["name"]).exists():
            raise InputError(f'A study named "{values["name"]}" exists; choose another --out.')
        return create_study(study_file, ImageOptions())
    except InputError as error:
        if not was_there:
            path.unlink()
            for folder in new_folders:
                folder.rmdir()
        raise InputError(str(error).removeprefix(f"{path}: ")) from error


@click.command()
@click.argument("files", metavar="FILE...", type=click.Path(path_type=Path), nargs=-1, required=True)
@job_options.data_option
@click.option("--task", type=job_options.TASK, help="For rows that name none.")
@column_options(
    text="what the system wrote", system="the system's name", id="the item's id", image="the item's image"
)
@click.option("--out", type=click.Path(path_type=Path), help="A folder for JSON, CSV, Markdown and LaTeX.")
@tokenize_option
@force_option
@json_option
def evaluate(
    files: tuple[Path, ...],
    data: str,
    task: str | None,
    out: Path | None,
    tokenize: str | None,
    as_json: bool,
    **headings: str | None,
) -> None:
    """BLEU and distinct-n of files of candidates, against a dataset's references."""
    with open_home(create=False):
        dataset = find_dataset(data)
        openings = read_openings(dataset)
        items = {each: items_by_conversation(dataset, each, openings) for each in TASKS}
        tasks = [task] if task else [each for each in TASKS if items[each]]
        reader = CandidateReader(openings, tasks, named_columns(headings))
        rows, notes = read_outputs(reader, files)
    numbers = {opening.public_id: opening.conversation_id for opening in openings}
    written = [
        Written(t, items[t][numbers[id]], system, text, None, finish, version)
        for id, t, text, system, finish, version in rows
        if numbers[id] in items[t]
    ]
    if not written:
        raise InputError(
            f'{files[0]}: "{dataset.name}" has no reference for any of its rows; check --data and --task.'
        )
    if len(written) < len(rows):
        notes.append(f"{len(rows) - len(written):,} rows are for items that have no reference")
    groups = score_automatically(written, tokenize)
    if out:
        write_automatic(groups, out)
    columns = {str(path): mapping.as_json() for path, mapping in reader.columns.items()}
    lines = [f"{path}\n{mapping.as_text()}\n" for path, mapping in reader.columns.items()]
    found = {"bleu": groups, "notes": notes, "columns": columns}
    report(as_json, found, "\n".join([*lines, automatic_as_text(groups)]))
    for remark in notes:
        note(f"{remark}.")
