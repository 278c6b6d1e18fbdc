from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import wraps
from typing import Any

import click

from annotation.actions.review import rule_on_rater
from crowdchat.cli.pay import deliver
from crowdchat.cli.recruiting import confirm, opened_study, read_amount, yes_option
from crowdchat.cli.shared import Command, json_option, report
from crowdchat.cli.status_text import describe_worker
from crowdchat.cli.study_status import study_name
from crowdchat.corpus.text import storable
from crowdchat.errors import InputError
from crowdchat.payments.adjustments import HAD_THIS_BONUS, give_bonus
from crowdchat.recruiting.actions import compensation
from crowdchat.recruiting.actions import workers as actions
from crowdchat.recruiting.models import Submission
from crowdchat.recruiting.rejections import decide_on_work, undecided_work
from crowdchat.recruiting.status import study_summary
from crowdchat.recruiting.worker_summary import summarise_worker
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.terminal import aligned, counted, note
from crowdchat.studies.actions.withdrawal import describe_withdrawal, withdraw
from crowdchat.studies.models import Study, Worker
from crowdchat.studies.queries import find_study

MOST_CHARACTERS = 4000
WORK_ANSWERS = ("keep", "exclude")


@click.group()
def worker() -> None:
    """Look up, approve, reject, reward, write to, block or withdraw one worker.

    WORKER is their id, their pseudonym, their completion code or their assignment's id.
    """


def _words(context: click.Context, parameter: click.Parameter, text: str | None) -> str:
    if text is not None and not 0 < len(text.strip()) <= MOST_CHARACTERS:
        raise InputError(f"The {parameter.name} must have 1 to {MOST_CHARACTERS:,} characters.")
    return storable(text or "").strip()


stage_option = click.option("--stage", help="If they worked in several.")
reason_option = click.option("--reason", required=True, callback=_words)


def _about_a_worker(name: str) -> Callable[[Command], click.Command]:
    def register(command: Command) -> click.Command:
        made = worker.command(name)(json_option(command))
        made.params[:0] = [click.Argument(["name"]), click.Argument(["who"], metavar="WORKER")]
        return made

    return register


def _then_show_them(act: Callable[..., str | None]) -> Command:
    """Open the study for `act`. Afterwards print what that returns, and the worker's summary."""

    @wraps(act)
    def command(name: str, who: str, as_json: bool, **options: Any) -> None:
        with opened_study(name) as study:
            done = act(study, who, **options)
            summary = summarise_worker(study, who)
        report(as_json, asdict(summary), "\n".join(filter(None, [done, aligned(describe_worker(summary))])))

    return command


@_about_a_worker("show")
@_then_show_them
def show_worker(study: Study, who: str) -> None:
    """Show their work and pay. It fails for a completion code that is not real."""


def _rule_on(study: Study, who: str, stage: str | None, decision: Submission.Decision, *why: str) -> None:
    actions.rule_on(study, who, stage, decision, *why)
    deliver(study)
    for submission in summarise_worker(study, who).submissions:
        if submission.problem:
            raise InputError(f"{submission.problem}. The decision stands, and is tried again later.")


@_about_a_worker("approve")
@stage_option
@_then_show_them
def approve(study: Study, who: str, stage: str | None) -> None:
    """Pay their base reward and all that they earned, even after a rejection."""
    _rule_on(study, who, stage, Submission.Decision.APPROVE)


@_about_a_worker("reject")
@reason_option
@click.option(
    "--category", default="other", show_default=True, help="Prolific's, such as low_effort or no_data."
)
@click.option(
    "--work", type=click.Choice(WORK_ANSWERS), help="Whether their chats or answers stay in the data."
)
@stage_option
@yes_option
@_then_show_them
def reject(
    study: Study, who: str, reason: str, category: str, work: str | None, stage: str | None, yes: bool
) -> str:
    """Refuse their work, and all that is unpaid for it. They are shown the reason."""
    confirm(f"Reject {who}? They lose their pay, and on a marketplace it harms their record", yes=yes)
    _rule_on(study, who, stage, Submission.Decision.REJECT, reason, category)
    pseudonym = actions.worker_named(study, who).pseudonym
    theirs = [each for each in undecided_work(study) if each.worker == pseudonym]
    if not (held := " and ".join(each.work for each in theirs)):
        return ""
    if not (work or yes):
        with suppress(click.Abort):
            choices = click.Choice(WORK_ANSWERS, case_sensitive=False)
            work = click.prompt(f"The data holds {held} of theirs. What now?", type=choices, err=True)
    if not work:
        return f"The data holds {held} of theirs, so a release waits for:\n  {theirs[0].command}"
    decide_on_work(study, who, stage, work)
    return f"{'Kept' if work == 'keep' else 'Excluded'} their {held}."


@_about_a_worker("keep")
@stage_option
@_then_show_them
def keep(study: Study, who: str, stage: str | None) -> str:
    """Let a rejected worker's chats or answers be released."""
    decide_on_work(study, who, stage, "keep")
    return "Their work stays in, except what you have excluded; the console can undo that."


@_about_a_worker("exclude")
@stage_option
@_then_show_them
def exclude(study: Study, who: str, stage: str | None) -> str:
    """Leave a rejected worker's chats or answers out, apart from those that you have accepted."""
    decide_on_work(study, who, stage, "exclude")
    return "Their work is excluded."


@_about_a_worker("return")
@reason_option
@stage_option
@_then_show_them
def ask_to_return(study: Study, who: str, reason: str, stage: str | None) -> None:
    """Ask them to return their Prolific submission. They keep what they earned."""
    _rule_on(study, who, stage, Submission.Decision.RETURN, reason)


@_about_a_worker("bonus")
@click.argument("amount")
@reason_option
@stage_option
@yes_option
@_then_show_them
def bonus(study: Study, who: str, amount: str, reason: str, stage: str | None, yes: bool) -> str:
    """Give them AMOUNT more. The same amount for the same reason is given only once."""
    minor, participation = read_amount(amount, study), actions.one_participation(study, who, stage)
    confirm(f"Give {who} {study.format_money(minor)}?", yes=yes)
    is_new = give_bonus(participation, minor, reason)
    deliver(study)
    return "" if is_new else HAD_THIS_BONUS


@_about_a_worker("paid")
@click.option("--note", "how", default=None, callback=_words, help="How it was paid.")
@stage_option
@_then_show_them
def paid(study: Study, who: str, how: str, stage: str | None) -> str:
    """Record that all they are owed has been paid by other means."""
    amount = actions.record_other_payment(study, who, stage, how)
    return f"Recorded {study.format_money(amount)} as paid."


@_about_a_worker("message")
@click.argument("text", callback=_words)
def message(name: str, who: str, text: str, as_json: bool) -> None:
    """Write to them through the marketplace."""
    with opened_study(name) as study:
        actions.send_message(study, who, text)
    report(as_json, {"sent": True}, "Sent.")


@_about_a_worker("block")
@reason_option
@_then_show_them
def block(study: Study, who: str, reason: str) -> None:
    """Give them no more work in any study. They keep what they earned, and do not see the reason."""
    actions.set_block(study, actions.worker_named(study, who), reason)


@_about_a_worker("unblock")
@_then_show_them
def unblock(study: Study, who: str) -> None:
    """Lift a block."""
    actions.set_block(study, actions.worker_named(study, who), "")


@_about_a_worker("withdraw")
@yes_option
def withdraw_worker(name: str, who: str, yes: bool, as_json: bool) -> None:
    """Remove all that they wrote and answered, in every study, for good. Their pay stands.

    NAME can also be an imported dataset, with their pseudonym as WORKER.
    """
    with open_home(create=False):
        pseudonym = actions.pseudonym_to_withdraw(study_name(name), who.strip())
        confirm(f"Remove the work of {pseudonym} from every study and dataset? It cannot be undone", yes=yes)
        done = withdraw(Worker.objects.get_or_create(pseudonym=pseudonym)[0])
    report(as_json, {"pseudonym": pseudonym, **asdict(done)}, describe_withdrawal(done))


@_about_a_worker("qualify")
@click.argument("qualification")
@click.option("--value", type=int, default=1, show_default=True)
@click.option("--revoke", is_flag=True)
def qualify(name: str, who: str, qualification: str, value: int, revoke: bool, as_json: bool) -> None:
    """Give them one of your MTurk qualifications, by its id, or take it away."""
    with opened_study(name) as study:
        actions.set_qualification(study, who, qualification, None if revoke else value)
    report(as_json, {"qualification": qualification, "value": None if revoke else value}, "Done.")


@worker.command()
@click.argument("name")
@click.argument("workers", nargs=-1)
@yes_option
@json_option
def compensate(name: str, workers: tuple[str, ...], yes: bool, as_json: bool) -> None:
    """List a one-cent HIT for MTurk workers who could not submit; their pay follows as a bonus.

    Without WORKERS, for all who are owed money that no bonus can reach.
    """
    with opened_study(name) as study:
        named = [actions.worker_named(study, who).external_id for who in workers]
        debts = compensation.find_unreachable(study, named)
        owed = [{"worker": debt.submission.worker_external_id, "amount": debt.amount} for debt in debts]
        for debt in debts:
            note(f"  {debt.submission.worker_external_id}: {study.format_money(debt.amount)}")
        if debts:
            confirm("List a task that only they can see?", yes=yes)
        done = compensation.compensate(study, debts)
    text = f"{counted(len(done.invited), 'worker')} can now take the task, and are paid once they submit it."
    if not done.invited:
        text = "Nobody is owed money that a bonus cannot reach."
    elif not_told := ", ".join(done.not_told):
        text += f"\n{study.marketplace.label} would not pass a message to {not_told}; tell them if you can."
    report(as_json, {"workers": owed, "not_told": done.not_told}, text)


@click.command()
@click.argument("ruling", type=click.Choice(["keep", "exclude", "auto"]))
@click.argument("name")
@click.argument("worker")
@click.option("--stage", help="Only in this stage. Default: every annotation stage that they worked in.")
@json_option
def rater(ruling: str, name: str, worker: str, stage: str | None, as_json: bool) -> None:
    """Keep or exclude a worker's answers, whatever the filter finds; `auto` undoes that.

    No answer is deleted and no pay changes. Items that fall below their quota are offered again.
    """
    with open_home(create=False):
        study = find_study(name)
        found, stages = rule_on_rater(study, worker, ruling, stage)
        status = study_summary(study)
    who, by_stage = found.pseudonym, status.by_stage
    outcomes = [
        f"{who} is {'excluded' if who in by_stage[each]['excluded'] else 'kept'} in {each}, "
        f"which has {by_stage[each]['answers']:,} of {by_stage[each]['wanted']:,} answers."
        for each in stages
    ]
    report(as_json, status.as_json(), "\n".join(outcomes))
