import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from crowdchat.corpus.commands import private_urls_option
from crowdchat.payments.money import format_money
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.terminal import counted, json_option, note, progress, report

if TYPE_CHECKING:
    from crowdchat.corpus.images.importing import ImportReport
    from crowdchat.studies.actions.lifecycle import ImageOptions
    from crowdchat.studies.models import Study

study_file_argument = click.argument("study_file", type=click.Path(path_type=Path))


@click.group()
def study() -> None:
    """Create, change, launch, pause, resume and close studies."""


@contextmanager
def importing_images(allow_private_urls: bool) -> Iterator[tuple["ImageOptions", dict[str, Any]]]:
    """Options that show progress and list what was left out, and the summary that they fill in."""
    from crowdchat.studies.actions.lifecycle import ImageOptions

    summary: dict[str, Any] = {}

    def summarise(done: "ImportReport") -> None:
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


@study.command()
@study_file_argument
@private_urls_option
@json_option
def create(study_file: Path, allow_private_urls: bool, as_json: bool) -> None:
    """Read a study file and import its images. If interrupted, run it again to go on."""
    with open_home():
        from crowdchat.studies.actions.lifecycle import create_study
        from crowdchat.studies.queries import study_status
        from crowdchat.studies.studyfile import load_study_file

        file = load_study_file(study_file)
        with importing_images(allow_private_urls) as (options, images):
            created = create_study(file, options)
        report(
            as_json,
            study_status(created) | {"images": images},
            f'Created "{created.name}" with {_material(created, images)}.\n'
            f"{_terms(created)}\nNext: crowdchat study launch {created.name}",
        )


@study.command()
@study_file_argument
@private_urls_option
@json_option
def update(study_file: Path, allow_private_urls: bool, as_json: bool) -> None:
    """Apply an edited study file, and changes to its images. Running chats keep their rules."""
    with open_home(create=False):
        from crowdchat.studies.actions.lifecycle import update_study
        from crowdchat.studies.queries import find_study, study_status
        from crowdchat.studies.studyfile import load_study_file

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


def _terms(study: "Study") -> str:
    from crowdchat.studies.stages import WorkerStage, stages_of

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
    return "\n".join(lines)


def _material(study: "Study", images: dict[str, Any]) -> str:
    if not images:
        return f'the dataset "{study.dataset.name}"'
    return f"{counted(images['usable'], 'image')} ({images['added']:,} new)"


def _named(name: str) -> "Study":
    from crowdchat.studies.queries import find_study
    from crowdchat.studies.studyfile import load_study_file

    is_path = name.endswith(".toml") or "/" in name or name == "."
    return find_study(load_study_file(Path(name)).settings.name if is_path else name)


def _add_move(verb: str, help: str) -> None:
    @study.command(verb, help=help)
    @click.argument("name")
    @json_option
    def move(name: str, as_json: bool) -> None:
        with open_home(create=False):
            from crowdchat.studies.actions.lifecycle import move_study
            from crowdchat.studies.queries import study_status

            found = _named(name)
            if verb == "close" and sys.stdin.isatty() and not as_json:
                click.confirm(f'Close "{found.name}" for good? `pause` can be undone', abort=True, err=True)
            status = study_status(move_study(found, verb))
        text = f'"{status["name"]}" is {status["state"]}.'
        if status["state"] == "open":
            text += f" Workers can join while `crowdchat serve` runs.\nJoin: {status['join_url']}"
        report(as_json, status, text)


_add_move("launch", "Open a study to workers.")
_add_move("pause", "Stop admitting and pairing workers for now. Running chats finish.")
_add_move("resume", "Open a paused study again.")
_add_move("close", "End a study for good. Running chats finish.")


@study.command()
@click.argument("name", required=False)
@json_option
def status(name: str | None, as_json: bool) -> None:
    """Show where one study stands, or all of them."""
    with open_home(create=not name) as home:
        from crowdchat.studies.models import Study
        from crowdchat.studies.queries import study_status

        if name:
            found = study_status(_named(name))
            report(as_json, found, _describe(found))
        else:
            every = [study_status(each) for each in Study.objects.order_by("name")]
            nothing = f"{home.path} holds no study yet. Start one with `crowdchat init DIR`."
            report(as_json, {"studies": every}, "\n\n".join(map(_describe, every)) or nothing)


def _describe(status: dict[str, Any]) -> str:
    from crowdchat.studies.stages import all_stages

    workers = dict(status["workers"])
    total = workers.pop("total")
    steps = ", ".join(f"{step.replace('_', ' ')} {count:,}" for step, count in workers.items() if count)
    lines = [
        ("Study", f"{status['name']} ({status['state']}, version {status['version']})"),
        ("Join", status["join_url"]),
        *(
            line
            for stage in all_stages()
            if stage.name in status["stages"]
            for line in stage.describe(status[stage.name])
        ),
        ("Workers", f"{total:,} ({steps})" if total else "0"),
        ("Earned", format_money(status["earned"]["total"], status["earned"]["currency"])),
    ]
    return "\n".join(f"{label and label + ':':<12}{value}" for label, value in lines)
