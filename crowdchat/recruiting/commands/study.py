import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from crowdchat.errors import InputError
from crowdchat.recruiting.commands.shared import confirm, explained, opened_study, show, yes_option
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.terminal import counted, json_option, note, report
from crowdchat.studies.commands import create, named_study, update

if TYPE_CHECKING:
    from crowdchat.recruiting.actions.launching import Plan
    from crowdchat.studies.models import Study

MARKETPLACE_NOTE = (
    "AWS gives 30 September 2026 as MTurk's closing date; "
    "Prolific is the marketplace that you can use today. "
    "crowdchat's support for both was tested against emulators only, so start with a small budget."
)


@click.group(commands=[create, update])
def study() -> None:
    """Create, change, launch, pause, resume and close studies."""


@study.command(epilog=MARKETPLACE_NOTE)
@click.argument("name")
@click.option("--stage", "stages", multiple=True, help="List this stage, or `all`. Default: the next one.")
@click.option("--dry-run", is_flag=True, help="Check and show the cost, and change nothing.")
@yes_option
@json_option
def launch(name: str, stages: tuple[str, ...], dry_run: bool, yes: bool, as_json: bool) -> None:
    """Open a study to workers. On a marketplace: check, show the cost, ask, and list it."""
    with opened_study(name) as found:
        from crowdchat.recruiting.actions import launching
        from crowdchat.recruiting.status import aligned

        is_listed = found.version.settings.recruit.marketplace != "link"
        if is_listed:
            note(MARKETPLACE_NOTE)
        plan = launching.plan_launch(found, stages)
        note(aligned(_describe_plan(plan)))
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
        status | {"dry_run": dry_run, "plan": _plan_as_json(plan)},
        "Nothing was changed." if dry_run else text,
    )


def _describe_plan(plan: "Plan") -> list[tuple[str, str]]:
    from crowdchat.marketplaces.base import Service
    from crowdchat.marketplaces.environment import is_loopback
    from crowdchat.payments.queries import budget_left

    found, lines = plan.study, []

    def span(low: int, high: int) -> str:
        return " to ".join(dict.fromkeys(show(amount, found) for amount in sorted((low, high))))

    if isinstance(service := plan.marketplace, Service) and plan.account:
        is_sandbox = service.name == "mturk" and service.settings.mturk.sandbox
        kind = (
            "an emulator" if is_loopback(service.endpoint) else "the sandbox" if is_sandbox else "REAL MONEY"
        )
        lines += [
            (
                service.label,
                f"{service.endpoint} ({kind}), with a balance of {show(plan.account.balance, found)}",
            ),
            ("Site", f"{plan.site_url} answers, and its server has the credentials"),
        ]
    for each in plan.estimates:
        fees = f", with fees of {float(plan.fee_rate) * 100:.3g}%" if plan.fee_rate else ""
        cost = "not known in advance"
        if each.units and each.least_cost is not None and each.most_cost is not None:
            cost = f"{span(each.least_cost, each.most_cost)} for {counted(each.units, each.unit)}{fees}"
        stays = [
            (
                f"{show(stay.earned, found)} for {counted(stay.units, each.unit)} "
                f"in {stay.seconds / 60:.0f} minutes"
            )
            for stay in dict.fromkeys([each.shortest, each.longest])
        ]
        lines += [
            ("Stage", each.stage),
            ("Cost", cost),
            (
                "Wage",
                f"about {span(each.shortest.hourly, each.longest.hourly)} an hour: {', or '.join(stays)}",
            ),
        ]
    if (left := budget_left(found)) is not None:
        lines.append(("Budget", f"{show(left, found)} left; nobody is admitted past it"))
    return lines + [("Warning", warning) for warning in plan.warnings]


def _plan_as_json(plan: "Plan") -> dict[str, Any]:
    return {
        "fee_rate": float(plan.fee_rate),
        "balance": plan.account and plan.account.balance,
        "warnings": plan.warnings,
        "stages": [
            asdict(each) | {"hourly": sorted([each.shortest.hourly, each.longest.hourly])}
            for each in plan.estimates
        ],
    }


def _outcome(before: "Study") -> tuple[dict[str, Any], str]:
    from crowdchat.recruiting.status import describe_recruiting, full_status
    from crowdchat.studies.queries import find_study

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
            from crowdchat.recruiting.actions.launching import catch_up, move_and_wake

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
        from crowdchat.recruiting.status import full_status
        from crowdchat.studies.models import Study

        studies = [named_study(name)] if name else list(Study.objects.order_by("name"))
        every = [full_status(each) for each in studies]
        nothing = f"{home.path} holds no study yet. Start one with `crowdchat init DIR`."
        report(
            as_json,
            every[0] if name else {"studies": every},
            "\n\n".join(map(_describe, studies, every)) or nothing,
        )


def _describe(found: "Study", status: dict[str, Any]) -> str:
    from crowdchat.recruiting.status import aligned, describe_matters, describe_pay, describe_recruiting
    from crowdchat.studies.stages import stages_of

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
        ]
    )


@study.command()
@click.argument("name")
@click.option("--count", type=click.IntRange(1, 1_000_000), help="So many links, with new ids.")
@click.option(
    "--ids", type=click.Path(path_type=Path), help='A table with a column "worker": a link for each.'
)
@click.option("--out", type=click.Path(path_type=Path), required=True, help="The CSV file to write.")
@json_option
def links(name: str, count: int | None, ids: Path | None, out: Path, as_json: bool) -> None:
    """Write links that each admit one worker."""
    if bool(count) == bool(ids):
        raise InputError("Give either --count or --ids.")
    with opened_study(name) as found:
        from crowdchat.recruiting.single_use import read_worker_ids, write_links
        from crowdchat.studies.actions.entry import new_code

        recruit = found.version.settings.recruit
        if recruit.marketplace != "link" or not recruit.link.single_use:
            raise InputError(
                f'"{found.name}" does not use such links; '
                "recruit by link with recruit.link.single_use = true, "
                "and run `crowdchat study update`."
            )
        workers = read_worker_ids(ids) if ids else [f"L-{new_code()}" for _ in range(count or 0)]
        write_links(found, workers, out)
    report(
        as_json, {"links": len(workers), "out": str(out)}, f"Wrote {counted(len(workers), 'link')} to {out}."
    )
