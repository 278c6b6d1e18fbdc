from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from crowdchat.cli.recruiting import confirm, opened_study, read_amount, yes_option
from crowdchat.cli.shared import PATH, force_option, json_option, report
from crowdchat.cli.status_text import describe_matters, describe_pay
from crowdchat.errors import InputError
from crowdchat.marketplaces.errors import explained
from crowdchat.payments.holds import lift_hold, why_held
from crowdchat.payments.payouts import unmark_payouts
from crowdchat.payments.sheets import Sheet, mark_sheet_paid, write_sheet
from crowdchat.recruiting.actions.auditing import Audit, audit_study
from crowdchat.recruiting.actions.paying import (
    commit_pay_run,
    count_open_bonuses,
    plan_pay_run,
    send_what_is_due,
    settle_payouts,
)
from crowdchat.recruiting.status import study_status
from crowdchat.runtime.terminal import aligned, counted, note, progress
from crowdchat.studies.models import Study

MOST_ROWS_SHOWN = 30


@click.command()
@click.argument("name")
@click.option(
    "--top-up-to", "wage", metavar="WAGE", help="Add what brings each worker up to this hourly wage."
)
@click.option("--sheet", type=PATH, help="Write what link workers are owed to this CSV file.")
@click.option(
    "--mark-paid",
    "marked",
    type=PATH,
    help='Read a sheet back: rows with "paid" filled in.',
)
@click.option("--all", "every_row", is_flag=True, help="With --mark-paid: unmarked rows are paid too.")
@click.option(
    "--unmark", metavar="REFERENCE", multiple=True, help="Undo the mark on this payout. May be repeated."
)
@click.option("--dry-run", is_flag=True, help="Show what would be sent, and send nothing.")
@yes_option
@force_option
@json_option
def pay(
    name: str,
    wage: str | None,
    sheet: Path | None,
    marked: Path | None,
    every_row: bool,
    unmark: tuple[str, ...],
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Show what workers are owed, ask, and send it; or keep the payout sheet of a study by link."""
    if every_row and not marked:
        raise InputError("--all goes with --mark-paid FILE.")
    if dry_run and (sheet or marked or unmark):
        raise InputError(
            "--dry-run cannot go with --sheet, --mark-paid or --unmark, which send no money anyway."
        )
    if unmark and marked:
        raise InputError("--unmark cannot go with --mark-paid, whose sheet may hold the same mark.")
    with opened_study(name) as study:
        found: dict[str, Any] = {"dry_run": dry_run}
        lines = []
        if unmark:
            found["unmarked"] = unmark_payouts(study, unmark)
            lines.append(
                f"{study.format_money(found['unmarked'])} is owed again. "
                "Take the mark off your sheet too, or reading it again puts it back."
            )
        if marked:
            done = mark_sheet_paid(study, marked, every_row=every_row)
            found["marked"] = asdict(done)
            lines.append(
                f"Marked {counted(done.rows, 'row')} as paid, {study.format_money(done.amount)} in all; "
                f"{done.already_paid:,} had been before. Left unpaid, as blank or marked no: "
                f"{done.left_unpaid:,}."
            )
            lines += [done.left_out(study)] if done.unknown_amount else []
        if why := why_held(study):
            note(f"{why}.")
        only_records = bool((unmark or (why and marked)) and not (sheet or wage))  # more may follow
        if why and not (dry_run or only_records):
            confirm("Is that done?", yes=yes)
            lift_hold(study)
            note("The hold is lifted.")
        hourly = read_amount(wage, study) if wage else None
        found |= _send(study, hourly, dry_run=dry_run or only_records, yes=yes)
        if sheet:
            written = write_sheet(study, sheet)
            found["sheet"] = asdict(written) | {"out": str(sheet)}
            lines += _describe_sheet(study, written, sheet)
        status, summary = _summary(study, "money", "wage", "needs_a_person")
        if not (sheet or study.marketplace.has_api) and status["money"]["outstanding"]:
            summary += f"\nTo pay it by your own means: crowdchat pay {study.name} --sheet payouts.csv"
    report(as_json, found | status, "\n".join([*lines, summary]))


def _describe_sheet(study: Study, written: Sheet, path: Path) -> Iterator[str]:
    yield f"Wrote {counted(written.rows, 'payout')} to {path}, {study.format_money(written.amount)} in all."
    if before := written.listed_before:
        twice = "do not pay those twice"
        yield f"{before:,} of them were on an earlier sheet and are not marked as paid: {twice}."
    if written.rows:
        yield f'Pay them, write yes under "paid", and run: crowdchat pay {study.name} --mark-paid {path}'


def _send(study: Study, wage: int | None, *, dry_run: bool, yes: bool) -> dict[str, Any]:
    run = plan_pay_run(study, wage)
    rows, amount, listed = run.rows, run.amount, run.with_fees is not None
    for remark in run.remarks:
        note(remark)
    for row in rows[:MOST_ROWS_SHOWN]:
        amounts = {"reward": row.get("reward"), "bonus": row.get("bonus"), "top-up": row.get("top_up")}
        parts = (f"{kind} {study.format_money(minor)}" for kind, minor in amounts.items() if minor)
        note(f"  {row['worker']}: {', '.join(parts)}")
    if rows[MOST_ROWS_SHOWN:]:
        note(f"  and {len(rows) - MOST_ROWS_SHOWN:,} more, which --json lists")
    if rows:
        fees = f", or about {study.format_money(run.with_fees)} with fees" if run.with_fees else ""
        workers = counted(len({row["worker"] for row in rows}), "worker")
        note(f"{study.format_money(amount)} for {workers}{fees}.")
    elif wage or listed:
        note("Everyone who has finished is at that wage or above." if wage else "There is nothing to send.")
    if rows and not dry_run:
        confirm("Send it?" if listed else "Add it to what they are owed?", yes=yes)
    if not dry_run:
        commit_pay_run(study, run)
        deliver(study)
    return {"payments": rows, "amount": amount}


def deliver(study: Study) -> None:
    """Send what has been decided, if the study is on a marketplace."""
    after = f"Nothing is lost or paid twice: the server keeps trying, as would `crowdchat pay {study.name}`."
    with explained("Not everything could be sent.", after):
        send_what_is_due(study, lambda left: note(f"{left:,} left to send"))


def _summary(study: Study, *keys: str) -> tuple[dict[str, Any], str]:
    """Return these keys of the status, and the study's pay as text."""
    status, (under_way, waiting) = study_status(study), count_open_bonuses(study)
    lines = list(describe_pay(status))
    if under_way:
        text = f"{under_way:,} sent as a bonus, to count as paid once the marketplace shows it"
        lines.append(("Under way", text))
    if waiting:
        text = f"{waiting:,} to be sent once any bonus from before the restore has had time to show"
        lines.append(("Waiting", text))
    values = {key: value for key, value in status.as_json().items() if key in keys}
    return values, aligned([*lines, *describe_matters(status)])


@click.command()
@click.argument("name")
@click.argument("references", nargs=-1, required=True)
@click.option("--paid", "outcome", flag_value="paid", help="The worker has it.")
@click.option("--resend", "outcome", flag_value="resend", help="The worker does not have it, so send it now.")
@json_option
def settle(name: str, references: tuple[str, ...], outcome: str | None, as_json: bool) -> None:
    """Say how a payout ended that the marketplace's API could not settle. Look on its site first."""
    if not outcome:
        raise InputError("Say which: --paid or --resend.")
    with opened_study(name) as study:
        settled = settle_payouts(study, references, were_paid=outcome == "paid")
        deliver(study)
        status, summary = _summary(study, "money", "needs_a_person")
    report(as_json, {"settled": settled} | status, summary)


@click.command()
@click.argument("name")
@json_option
def audit(name: str, as_json: bool) -> None:
    """Compare the ledger with the marketplace, worker by worker. Sends nothing; fails if they differ."""
    with opened_study(name) as study, progress("Submissions") as on_progress:
        found = audit_study(study, on_progress)
        status, summary = _summary(study, "needs_a_person")
        text = "\n".join([summary, *_describe_audit(found, study.format_money)])
    values = asdict(found)
    for remark in values.pop("remarks"):
        note(remark)
    report(as_json, values | status, text)
    if found.differences:
        raise click.ClickException(f"The records differ for {counted(len(found.differences), 'worker')}.")


def _describe_audit(found: Audit, show: Callable[[int], str]) -> Iterator[str]:
    if found.received is None:
        yield "There is no marketplace to compare with, so only the ledger's own sums were checked."
    else:
        by_hand = f", and {show(found.paid_by_hand)} was paid by hand" if found.paid_by_hand else ""
        listed = f"over all {counted(found.workers or 0, 'worker')} that it lists"
        yield f"The marketplace shows {show(found.received)} paid {listed}{by_hand}."
    for each in found.differences:
        there = "" if each.received is None else f", marketplace {show(each.received)}"
        yield f"  {each.worker}: ledger {show(each.paid)}{there}. {each.problem}"
    if not found.differences:
        yield "The records agree."
