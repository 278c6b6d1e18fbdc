"""A study's status as text, for the commands that print all or part of it."""

from collections.abc import Iterator
from functools import partial

from crowdchat.money import format_money
from crowdchat.recruiting.status import how_workers_join
from crowdchat.runtime.terminal import Fact, aligned, counted
from crowdchat.studies.models import Study
from crowdchat.studies.results import StudyStatus
from crowdchat.studies.stages import stages_of

MOST_MATTERS = 20


def describe_status(study: Study, status: StudyStatus) -> str:
    workers = dict(status.workers)
    total = workers.pop("total")
    steps = ", ".join(f"{step.replace('_', ' ')} {count:,}" for step, count in workers.items() if count)
    pipeline = ", ".join(f"{step.stage} ({step.state.replace('_', ' ')})" for step in status.pipeline)
    return aligned(
        [
            ("Study", f"{status.name} ({status.state}, version {status.version})"),
            *describe_recruiting(study, status),
            *(
                line
                for stage in stages_of(study.version)
                for line in stage.display.describe(status.by_stage[stage.name])
            ),
            ("Workers", f"{total:,} ({steps})" if total else "0"),
            *describe_pay(status),
            *describe_matters(status),
            ("Pipeline", pipeline),
            ("Next", status.next.text),
            *([("", status.next.command)] if status.next.command else []),
        ]
    )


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
