"""One worker's work and pay in a study."""

from dataclasses import dataclass

from crowdchat.payments.adjustments import forfeited
from crowdchat.payments.queries import total, totals_by_kind, unpaid
from crowdchat.recruiting.models import Submission
from crowdchat.recruiting.queries import find_participations, no_such_worker, submissions_in
from crowdchat.studies.models import Participation, Study


@dataclass(frozen=True)
class PayoutSummary:
    reference: str
    kind: str
    state: str
    amount: int
    problem: str
    on_a_sheet: bool


@dataclass(frozen=True)
class ParticipationSummary:
    stage: str
    outcome: str  # or their step, until they finish
    code: str | None
    earned: dict[str, int]  # by kind
    cancelled: int  # by a rejection
    outstanding: int
    notes: list[str]
    payouts: list[PayoutSummary]

    @property
    def total(self) -> int:
        return sum(self.earned.values())


@dataclass(frozen=True)
class SubmissionSummary:
    assignment: str
    stage: str | None  # none for a compensation task
    status: str
    decision: str | None
    reason: str | None
    problem: str | None


@dataclass(frozen=True)
class WorkerSummary:
    worker: str
    pseudonym: str | None  # none if they submitted without ever coming
    blocked_for: str | None
    withdrew: bool
    currency: str
    participations: list[ParticipationSummary]
    submissions: list[SubmissionSummary]


def summarise_worker(study: Study, who: str) -> WorkerSummary:
    participations = find_participations(study, who)
    worker = participations[0].worker if participations else None
    submissions = submissions_in(study).select_related("listing")
    if worker:
        submissions = submissions.filter(worker_external_id=worker.external_id)
    elif who.isprintable():  # they submitted without ever coming
        submissions = submissions.filter(worker_external_id=who) | submissions.filter(assignment_id=who)
    if not worker and not (who.isprintable() and submissions):
        raise no_such_worker(study, who)
    return WorkerSummary(
        worker=worker.external_id if worker else submissions[0].worker_external_id,
        pseudonym=worker.pseudonym if worker else None,
        blocked_for=(worker.blocked_for or None) if worker else None,
        withdrew=bool(worker and worker.withdrew_at),
        currency=study.version.settings.pay.currency,
        participations=list(map(_participation, participations)),
        submissions=list(map(_submission, submissions)),
    )


def _participation(participation: Participation) -> ParticipationSummary:
    ledger = participation.ledger.all()
    return ParticipationSummary(
        stage=participation.stage,
        outcome=participation.outcome or participation.step,
        code=participation.completion_code if participation.worker.came_by_link else None,
        earned=totals_by_kind(ledger),
        cancelled=sum(forfeited(participation).values()),
        outstanding=total(unpaid(ledger)),
        notes=list(dict.fromkeys(ledger.exclude(note="").order_by("pk").values_list("note", flat=True))),
        payouts=[
            PayoutSummary(
                each.reference, each.kind, each.state, each.amount, each.problem, each.is_on_a_sheet
            )
            for each in participation.payouts.order_by("pk")
        ],
    )


def _submission(each: Submission) -> SubmissionSummary:
    decided = (each.decision or None, each.reason or None, each.problem or None)
    return SubmissionSummary(each.assignment_id, each.listing.stage or None, each.status, *decided)
