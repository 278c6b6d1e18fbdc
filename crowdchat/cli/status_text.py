"""A study's status and a worker's summary as text, for the commands that print all or part of them."""

from collections.abc import Iterator
from functools import partial

from crowdchat.money import format_money
from crowdchat.recruiting.status import how_workers_join
from crowdchat.recruiting.worker_summary import ParticipationSummary, WorkerSummary
from crowdchat.runtime.terminal import Fact, aligned, counted, in_words
from crowdchat.studies.models import Study
from crowdchat.studies.results import StudyStatus
from crowdchat.studies.stages import stages_of

MOST_MATTERS = 20
_PAYOUT_KINDS = {"reward": "as the reward", "bonus": "as a bonus", "by_hand": "by hand"}


def describe_status(study: Study, status: StudyStatus) -> str:
    lines = [("Study", f"{status.name} ({status.state}, version {status.version})")]
    lines += describe_recruiting(study, status)
    for stage in stages_of(study.version):
        lines += stage.display.describe(status.by_stage[stage.name])
    workers = dict(status.workers)
    total = workers.pop("total")
    steps = ", ".join(f"{in_words(step)} {count:,}" for step, count in workers.items() if count)
    lines.append(("Workers", f"{total:,} ({steps})" if total else "0"))
    lines += [*describe_pay(status), *describe_matters(status)]
    pipeline = ", ".join(f"{step.stage} ({in_words(step.state)})" for step in status.pipeline)
    lines += [("Pipeline", pipeline), ("Next", status.next.text)]
    if status.next.command:
        lines.append(("", status.next.command))
    return aligned(lines)


def describe_recruiting(study: Study, status: StudyStatus) -> Iterator[Fact]:
    recruiting = status.recruiting
    yield (joining := how_workers_join(study, status))
    for remark in filter(None, [recruiting.problem, recruiting.note, recruiting.warning]):
        yield "", f"{remark}."
    if unread := recruiting.unread_messages:
        yield "Messages", f"{unread:,} unread from workers; the console and {joining[0]} show them"


def describe_pay(status: StudyStatus) -> Iterator[Fact]:
    money, show = status.money, partial(format_money, currency=status.money.currency)
    yield "Earned", f"{show(money.earned)} ({show(money.paid)} paid, {show(money.outstanding)} outstanding)"
    if money.budget is not None:
        yield "Budget", f"{show(money.committed)} of {show(money.budget)} spent or reserved, with fees"
    if wage := status.wage:
        spread = f"median {show(wage.median)}, lowest {show(wage.lowest)}"
        yield "Wage", f"{show(wage.overall)} an hour over all; {spread}"


def describe_matters(status: StudyStatus) -> Iterator[Fact]:
    if matters := status.needs_a_person:
        yield "To settle", counted(len(matters), "matter")
    for matter in matters[:MOST_MATTERS]:
        yield "", f"{matter.worker}, {format_money(matter.amount, status.money.currency)}: {matter.problem}."
        if matter.command:
            yield "", f"  {matter.command}"
    if matters[MOST_MATTERS:]:
        yield "", f"and {len(matters) - MOST_MATTERS:,} more, which --json lists"
    for each in status.rejected_work[:MOST_MATTERS]:
        yield "Rejected", f"{each.worker}, whose {each.work} a release would hold."
        yield "", f"  {each.command}"


def describe_worker(summary: WorkerSummary) -> Iterator[Fact]:
    yield "Worker", ", ".join(filter(None, [summary.worker, summary.pseudonym]))
    if summary.blocked_for:
        yield "Blocked", summary.blocked_for
    if summary.withdrew:
        yield "Withdrew", "their work has been removed"
    for participation in summary.participations:
        yield from _describe_participation(participation, summary.currency)
    for each in summary.submissions:
        text = f"{each.assignment} ({each.stage or 'compensation'}): {in_words(each.status)}"
        is_asked_back = each.decision == "return" and each.status in ("active", "submitted")
        yield "Submission", f"{text}, asked to return it" if is_asked_back else text


def _describe_participation(theirs: ParticipationSummary, currency: str) -> Iterator[Fact]:
    show = partial(format_money, currency=currency)
    kinds = ", ".join(f"{in_words(kind)} {show(amount)}" for kind, amount in theirs.earned.items() if amount)
    yield theirs.stage.title(), in_words(theirs.outcome) + (f", code {theirs.code}" if theirs.code else "")
    yield "", f"earned {show(theirs.total)}{kinds and f' ({kinds})'}"
    if theirs.cancelled:
        yield "", f"{show(theirs.cancelled)} more was cancelled by a rejection"
    yield "", f"outstanding {show(theirs.outstanding)}"
    for payout in theirs.payouts:
        what = f"{show(payout.amount)} {_PAYOUT_KINDS[payout.kind]}"
        state = "on a sheet, and not marked as paid" if payout.on_a_sheet else payout.state
        yield "", f"{payout.reference}: {what}, {state}. {payout.problem}".rstrip()
    yield from (("Reason", text) for text in theirs.notes)
