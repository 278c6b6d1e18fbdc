from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict

import click

from crowdchat.cli.pay import deliver
from crowdchat.cli.recruiting import confirm, opened_study, read_amount, show, yes_option
from crowdchat.cli.shared import json_option, report
from crowdchat.cli.status_text import describe_worker
from crowdchat.cli.study_status import study_name
from crowdchat.corpus.text import storable
from crowdchat.errors import InputError
from crowdchat.payments.adjustments import HAD_THIS_BONUS, give_bonus
from crowdchat.recruiting.actions import compensation
from crowdchat.recruiting.actions import workers as actions
from crowdchat.recruiting.models import Submission
from crowdchat.recruiting.rejections import decide_on_work, undecided_work
from crowdchat.recruiting.worker_summary import summarise_worker
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.terminal import aligned, counted, note
from crowdchat.studies.actions.withdrawal import describe_withdrawal, withdraw
from crowdchat.studies.models import Study, Worker

MOST_CHARACTERS = 4000
WORK_ANSWERS = ("keep", "exclude")
Command = Callable[..., None]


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


def _report_on(study: Study, who: str, as_json: bool, done: str = "") -> None:
    summary = summarise_worker(study, who)
    report(as_json, asdict(summary), "\n".join(filter(None, [done, aligned(describe_worker(summary))])))


@_about_a_worker("show")
def show_worker(name: str, who: str, as_json: bool) -> None:
    """Show their work and pay. It fails for a completion code that is not real."""
    with opened_study(name) as study:
        _report_on(study, who, as_json)


def _send_decision(study: Study, who: str) -> None:
    deliver(study)
    for submission in summarise_worker(study, who).submissions:
        if submission.problem:
            raise InputError(f"{submission.problem}. The decision stands, and is tried again later.")


@_about_a_worker("approve")
@stage_option
def approve(name: str, who: str, stage: str | None, as_json: bool) -> None:
    """Pay their base reward and all that they earned, even after a rejection."""
    with opened_study(name) as study:
        actions.rule_on(study, who, stage, Submission.Decision.APPROVE)
        _send_decision(study, who)
        _report_on(study, who, as_json)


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
def reject(
    name: str,
    who: str,
    reason: str,
    category: str,
    work: str | None,
    stage: str | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Refuse their work, and all that is unpaid for it. They are shown the reason."""

    def ask_about_the_work(study: Study) -> str:
        pseudonym, answer = actions.worker_named(study, who).pseudonym, work
        theirs = [each for each in undecided_work(study) if each.worker == pseudonym]
        if not (held := " and ".join(each.work for each in theirs)):
            return ""
        if not (answer or yes):
            with suppress(click.Abort):
                choices = click.Choice(WORK_ANSWERS, case_sensitive=False)
                answer = click.prompt(f"The data holds {held} of theirs. What now?", type=choices, err=True)
        if not answer:
            return f"The data holds {held} of theirs, so a release waits for:\n  {theirs[0].command}"
        decide_on_work(study, who, stage, answer)
        return f"{'Kept' if answer == 'keep' else 'Excluded'} their {held}."

    confirm(f"Reject {who}? They lose their pay, and on a marketplace it harms their record", yes=yes)
    with opened_study(name) as study:
        actions.rule_on(study, who, stage, Submission.Decision.REJECT, reason, category)
        _send_decision(study, who)
        _report_on(study, who, as_json, ask_about_the_work(study))


def _add_answer(answer: str, help: str, done: str) -> None:
    @stage_option
    def decide(name: str, who: str, stage: str | None, as_json: bool) -> None:
        with opened_study(name) as study:
            decide_on_work(study, who, stage, answer)
            _report_on(study, who, as_json, done)

    _about_a_worker(answer)(decide).help = help


_add_answer(
    "keep",
    "Let a rejected worker's chats or answers be released.",
    "Their work stays in, except what you have excluded; the console can undo that.",
)
_add_answer(
    "exclude",
    "Leave a rejected worker's chats or answers out, apart from those that you have accepted.",
    "Their work is excluded.",
)


@_about_a_worker("return")
@reason_option
@stage_option
def ask_to_return(name: str, who: str, reason: str, stage: str | None, as_json: bool) -> None:
    """Ask them to return their Prolific submission. They keep what they earned."""
    with opened_study(name) as study:
        actions.rule_on(study, who, stage, Submission.Decision.RETURN, reason)
        _send_decision(study, who)
        _report_on(study, who, as_json)


@_about_a_worker("bonus")
@click.argument("amount")
@reason_option
@stage_option
@yes_option
def bonus(name: str, who: str, amount: str, reason: str, stage: str | None, yes: bool, as_json: bool) -> None:
    """Give them AMOUNT more. The same amount for the same reason is given only once."""
    with opened_study(name) as study:
        minor, participation = read_amount(amount, study), actions.one_participation(study, who, stage)
        confirm(f"Give {who} {show(minor, study)}?", yes=yes)
        is_new = give_bonus(participation, minor, reason)
        deliver(study)
        _report_on(study, who, as_json, "" if is_new else HAD_THIS_BONUS)


@_about_a_worker("paid")
@click.option("--note", "how", default=None, callback=_words, help="How it was paid.")
@stage_option
def paid(name: str, who: str, how: str, stage: str | None, as_json: bool) -> None:
    """Record that all they are owed has been paid by other means."""
    with opened_study(name) as study:
        amount = actions.record_other_payment(study, who, stage, how)
        _report_on(study, who, as_json, f"Recorded {show(amount, study)} as paid.")


@_about_a_worker("message")
@click.argument("text", callback=_words)
def message(name: str, who: str, text: str, as_json: bool) -> None:
    """Write to them through the marketplace."""
    with opened_study(name) as study:
        actions.send_message(study, who, text)
    report(as_json, {"sent": True}, "Sent.")


def _block(name: str, who: str, reason: str, as_json: bool) -> None:
    with opened_study(name) as study:
        actions.set_block(study, actions.worker_named(study, who), reason)
        _report_on(study, who, as_json)


@_about_a_worker("block")
@reason_option
def block(name: str, who: str, reason: str, as_json: bool) -> None:
    """Give them no more work in any study. They keep what they earned, and do not see the reason."""
    _block(name, who, reason, as_json)


@_about_a_worker("unblock")
def unblock(name: str, who: str, as_json: bool) -> None:
    """Lift a block."""
    _block(name, who, "", as_json)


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
        debts = compensation.find_unreachable(
            study, [actions.worker_named(study, who).external_id for who in workers]
        )
        owed = [{"worker": debt.submission.worker_external_id, "amount": debt.amount} for debt in debts]
        for debt in debts:
            note(f"  {debt.submission.worker_external_id}: {show(debt.amount, study)}")
        if debts:
            confirm("List a task that only they can see?", yes=yes)
        done, label = compensation.compensate(study, debts), study.version.settings.recruit.chosen.label
    lines = [
        f"{counted(len(done.invited), 'worker')} can now take the task, and are paid once they submit it."
    ]
    if done.not_told:
        lines.append(f"{label} would not pass a message to {', '.join(done.not_told)}; tell them if you can.")
    nobody = "Nobody is owed money that a bonus cannot reach."
    report(
        as_json, {"workers": owed, "not_told": done.not_told}, "\n".join(lines) if done.invited else nobody
    )
