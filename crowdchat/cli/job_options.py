"""What the commands that start jobs have in common."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import click
from environ import Env

from crowdchat.cli.shared import report
from crowdchat.errors import InputError
from evaluation.jobs import watching
from evaluation.models import Job
from evaluation.systems.choices import INSTALL_THE_EXTRA, Choice, has_models_extra


def _read_settings(context: click.Context, option: click.Parameter, pairs: Sequence[str]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f'--set takes KEY=VALUE, such as epochs=10, and not "{pair}".')
        settings[key := key.strip().lower().replace("-", "_")] = value
        with suppress(ValueError):
            settings[key] = json.loads(value, parse_constant=str)
    return settings


TASK = click.Choice(["question", "response", "feedback"], case_sensitive=False)
data_option = click.option("--data", required=True, metavar="NAME", help="A study or an imported dataset.")
task_option = click.option(
    "--task",
    type=click.Choice([*TASK.choices, "answer"], case_sensitive=False),
    help="[default: question, or the system's only task]",
)
set_option = click.option(
    "--set",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    callback=_read_settings,
    help="A setting. May be repeated.",
)
detach_option = click.option("--detach", is_flag=True, help="Return at once, and let the work go on.")
again_option = click.option(
    "--again", is_flag=True, help="Do the work afresh, though it has been done before."
)
backbone_option = click.option(
    "--backbone", help="dinov2-small (the default), resnet-50, vgg16, a Hugging Face name, or a local path."
)


def require_models_extra(choices: Iterable[Choice] | None = None) -> None:
    """Unless jobs run elsewhere, or these systems do without."""
    is_needed = choices is None or any(choice.needs_models_extra for choice in choices)
    if is_needed and Env().bool("CROWDCHAT_RUN_JOBS", default=True) and not has_models_extra():
        raise InputError(INSTALL_THE_EXTRA)


def wait_or_detach(jobs: Sequence[Job], own: Sequence[Job], detach: bool, as_json: bool) -> bool:
    """Whether the jobs are done, so that the command has results to show."""
    if not detach or all(job.state == "done" for job in jobs):
        watching.follow(jobs, own)
        return True
    found = watching.detach(jobs)
    lines = [f"Job {job['id']}: {job['title']}" for job in found["jobs"] if job["state"] != "done"]
    remedy = "Follow with `crowdchat job watch`, or stop with `crowdchat job cancel NUMBER`."
    report(as_json, found | {"job": jobs[-1].pk}, "\n".join([*lines, remedy]))
    return False
