from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from crowdchat.cli.shared import json_option, private_urls_option, report
from crowdchat.corpus.images.importing import ImportReport
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.terminal import counted, note, progress
from crowdchat.studies.actions.lifecycle import ImageOptions, create_study, update_study
from crowdchat.studies.models import Study
from crowdchat.studies.queries import find_study, study_status
from crowdchat.studies.stages import WorkerStage, stages_of
from crowdchat.studies.studyfile import load_study_file

study_file_argument = click.argument("study_file", type=click.Path(path_type=Path))


@contextmanager
def importing_images(allow_private_urls: bool) -> Iterator[tuple[ImageOptions, dict[str, Any]]]:
    """Options that show progress and list what was left out, and the summary that they fill in."""
    summary: dict[str, Any] = {}

    def summarise(done: ImportReport) -> None:
        summary.update(
            usable=len(done.images), added=done.added, duplicates=done.duplicates, problems=done.problems
        )

    try:
        with progress("Images") as on_progress:
            yield ImageOptions(allow_private_urls, on_progress, summarise), summary
    finally:
        for duplicate in summary.get("duplicates", []):
            note(f"Left out {duplicate['image']}: it is the same picture as {duplicate['same_as']}.")
        for problem in summary.get("problems", []):
            note(f"Left out {problem['image']}: {problem['reason']}.")


@click.command()
@study_file_argument
@private_urls_option
@json_option
def create(study_file: Path, allow_private_urls: bool, as_json: bool) -> None:
    """Read a study file and import its images. If interrupted, run it again to go on."""
    with open_home():
        file = load_study_file(study_file)
        with importing_images(allow_private_urls) as (options, images):
            created = create_study(file, options)
        report(
            as_json,
            study_status(created) | {"images": images},
            f'Created "{created.name}" with {_material(created, images)}.\n'
            f"{_terms(created)}\nNext: crowdchat study launch {created.name}",
        )


@click.command()
@study_file_argument
@private_urls_option
@json_option
def update(study_file: Path, allow_private_urls: bool, as_json: bool) -> None:
    """Apply an edited study file, and changes to its images. Running chats keep their rules."""
    with open_home(create=False):
        file = load_study_file(study_file)
        found = find_study(file.settings.name)
        with importing_images(allow_private_urls) as (options, images):
            updated, changed = update_study(found, file, options)
        report(
            as_json,
            study_status(updated) | {"changed": changed, "images": images},
            f'"{updated.name}" is at version {updated.version.number}, '
            f"with {_material(updated, images)}.\n"
            f"Settings changed: {', '.join(changed) or 'none'}.\n{_terms(updated)}",
        )


def _terms(study: Study) -> str:
    lines = []
    for stage in stages_of(study.version):
        if stage.is_optional:
            lines += [
                f"{label}: {value}" if label else f"  {value}"
                for label, value in stage.describe(stage.status(study))
            ]
        if isinstance(stage, WorkerStage):
            lines.append(f"In {stage.name}, workers are told:")
            lines += [f"  {label}: {value}" for label, value in stage.facts(study.version)]
    if study.version.settings.recruit.marketplace == "prolific":
        lines.append(
            "Prolific's listing states one stay and its reward instead; `launch --dry-run` shows them."
        )
    if missing := study.version.settings.missing_for_listing:
        lines.append(
            f"Before it can be listed, set {', '.join(missing)}; `launch --dry-run` suggests amounts."
        )
    return "\n".join(lines)


def _material(study: Study, images: dict[str, Any]) -> str:
    if not images:
        return f'the dataset "{study.dataset.name}"'
    return f"{counted(images['usable'], 'image')} ({images['added']:,} new)"


def named_study(name: str) -> Study:
    return find_study(study_name(name))


def study_name(name: str) -> str:
    """`name` can also be the study's file or folder."""
    is_path = name.endswith(".toml") or "/" in name or name == "."
    return load_study_file(Path(name)).settings.name if is_path else name
