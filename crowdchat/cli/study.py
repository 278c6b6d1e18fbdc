import sys
from pathlib import Path
from typing import Any

import click

from crowdchat.cli.recruiting import confirm, explained, opened_study, show, yes_option
from crowdchat.cli.shared import force_option, json_option, report
from crowdchat.cli.study_files import create, named_study, update
from crowdchat.errors import InputError
from crowdchat.files import is_forced
from crowdchat.marketplaces.settings import MARKETPLACE_NOTE
from crowdchat.recruiting.actions import launching
from crowdchat.recruiting.actions.launching import catch_up, move_and_wake
from crowdchat.recruiting.advice import describe_pipeline
from crowdchat.recruiting.plans import describe_plan, plan_as_json
from crowdchat.recruiting.single_use import read_worker_ids, write_links
from crowdchat.recruiting.status import (
    aligned,
    describe_matters,
    describe_pay,
    describe_recruiting,
    full_status,
)
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.terminal import counted, note
from crowdchat.studies.actions.entry import new_code
from crowdchat.studies.models import Study
from crowdchat.studies.queries import find_study
from crowdchat.studies.stages import stages_of


@click.group(commands=[create, update])
def study() -> None:
    """Create, change, launch, pause, resume and close studies."""


@study.command(epilog=MARKETPLACE_NOTE)
@click.argument("name")
@click.option(
    "--stage",
    "stages",
    multiple=True,
    help="Give the go-ahead to this stage, or `all`. Default: the next one.",
)
@click.option("--dry-run", is_flag=True, help="Check and show the cost, and change nothing.")
@yes_option
@json_option
def launch(name: str, stages: tuple[str, ...], dry_run: bool, yes: bool, as_json: bool) -> None:
    """Open a study, and give its next stage the go-ahead. On a marketplace: check, ask, and list it."""
    with opened_study(name) as found:
        is_listed = found.version.settings.recruit.marketplace != "link"
        plan = launching.plan_launch(found, stages)
        if is_listed:
            note(MARKETPLACE_NOTE)
        note(aligned(describe_plan(plan)))
        if not dry_run:
            if is_listed:
                confirm(f"List it on {plan.marketplace.label}?", yes=yes)
            launching.launch(plan)
            with explained(
                "The study is open, but not listed yet.", "The server keeps trying, as would this command."
            ):
                launching.catch_up(found)
        status, text = _outcome(found)
    report(
        as_json,
        status | {"dry_run": dry_run, "plan": plan_as_json(plan)},
        "Nothing was changed." if dry_run else text,
    )


def _outcome(before: Study) -> tuple[dict[str, Any], str]:
    found = find_study(before.name)
    status, text = full_status(found), f'"{found.name}" is {found.state}.'
    if found.state == "open":
        text += " Workers can join while `crowdchat serve` runs."
    if found.state == "open" or status["recruiting"]["listings"]:
        text += "".join(
            f"\n{label and label + ': '}{value}" for label, value in describe_recruiting(found, status)
        )
    if found.state == "closed" and (owed := status["money"]["outstanding"]):
        text += f"\nWorkers are owed {show(owed, found)}; see `crowdchat pay {found.name}`."
    return status, text


def _add_move(verb: str, help: str) -> None:
    @study.command(verb, help=help)
    @click.argument("name")
    @json_option
    def move(name: str, as_json: bool) -> None:
        with opened_study(name) as found:
            if verb == "close" and sys.stdin.isatty() and not as_json:
                click.confirm(f'Close "{found.name}" for good? `pause` can be undone', abort=True, err=True)
            move_and_wake(found, verb)
            state = "may not be up" if verb == "resume" else "may still be up"
            with explained(f"That is done here, but the listings {state}.", "Run this again."):
                catch_up(found)
            report(as_json, *_outcome(found))


_add_move(
    "pause", "Stop admitting and pairing workers for now, and withdraw the listings. Running chats finish."
)
_add_move("resume", "Open a paused study again.")
_add_move("close", "End a study for good, and withdraw its listings. Running chats finish, and are paid.")


@study.command()
@click.argument("name", required=False)
@json_option
def status(name: str | None, as_json: bool) -> None:
    """Show where one study stands, or all of them."""
    with open_home(create=not name) as home:
        studies = [named_study(name)] if name else list(Study.objects.order_by("name"))
        every = [full_status(each) for each in studies]
        nothing = f"{home.path} holds no study yet. Start one with `crowdchat init DIR`."
        report(
            as_json,
            every[0] if name else {"studies": every},
            "\n\n".join(map(_describe, studies, every)) or nothing,
        )


def _describe(found: Study, status: dict[str, Any]) -> str:
    workers = dict(status["workers"])
    total = workers.pop("total")
    steps = ", ".join(f"{step.replace('_', ' ')} {count:,}" for step, count in workers.items() if count)
    return aligned(
        [
            ("Study", f"{status['name']} ({status['state']}, version {status['version']})"),
            *describe_recruiting(found, status),
            *(line for stage in stages_of(found.version) for line in stage.describe(status[stage.name])),
            ("Workers", f"{total:,} ({steps})" if total else "0"),
            *describe_pay(status),
            *describe_matters(status),
            *describe_pipeline(status),
        ]
    )


@study.command()
@click.argument("name")
@click.option("--count", type=click.IntRange(1, 1_000_000), help="So many links, with new ids.")
@click.option(
    "--ids", type=click.Path(path_type=Path), help='A table with a column "worker": a link for each.'
)
@click.option("--out", type=click.Path(path_type=Path), required=True, help="The CSV file to write.")
@force_option
@json_option
def links(name: str, count: int | None, ids: Path | None, out: Path, as_json: bool) -> None:
    """Write links that each admit one worker."""
    if bool(count) == bool(ids):
        raise InputError("Give either --count or --ids.")
    with opened_study(name) as found:
        if not found.version.settings.recruit.admits_single_use_links:
            raise InputError(
                f'"{found.name}" does not use such links; '
                "recruit by link with recruit.link.single_use = true, "
                "and run `crowdchat study update`."
            )
        if count and out.is_file() and not is_forced():
            raise InputError(
                f"{out} exists, and its links could not be listed again; choose another --out or add --force."
            )
        listed = read_worker_ids(ids) if ids else [f"L-{new_code()}" for _ in range(count or 0)]
        if len(workers := list(dict.fromkeys(listed))) < len(listed):
            note(f"Left out {counted(len(listed) - len(workers), 'row')} whose id an earlier row has.")
        write_links(found, workers, out)
    report(
        as_json, {"links": len(workers), "out": str(out)}, f"Wrote {counted(len(workers), 'link')} to {out}."
    )
