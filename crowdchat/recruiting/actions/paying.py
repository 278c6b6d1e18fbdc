"""Paying: catching up with the marketplace, saying what would be sent, and sending it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NotRequired, TypedDict

from django.db.models.functions import Now

from crowdchat.errors import InputError
from crowdchat.marketplaces.errors import NoAccess
from crowdchat.money import with_fee
from crowdchat.payments.holds import hold_on, refuse_if_held
from crowdchat.payments.models import Payout
from crowdchat.payments.payouts import UNSENT, find_payouts, settle_payout
from crowdchat.payments.wages import Stint, top_up, top_ups_to
from crowdchat.recruiting.actions import bonuses, decisions
from crowdchat.recruiting.actions.sync import has_work_due, read_listings, sync_once
from crowdchat.recruiting.lock import holding
from crowdchat.recruiting.models import Recruitment, Submission
from crowdchat.recruiting.pace import back_off
from crowdchat.recruiting.queries import (
    LAPSED,
    approvable,
    debts_in,
    recruitment_of,
    submissions_in,
    unclaimed_in,
)
from crowdchat.studies.models import Study

MOST_FAILURES = 8
LONGEST_BACK_OFF_POLLS = 2
Decision = Submission.Decision


@dataclass(frozen=True)
class Payment:
    worker: str
    reward: int
    bonus: int
    approves: int | None = None  # the submission that sending this would approve


class PayRow(TypedDict):
    worker: str
    reward: NotRequired[int]
    bonus: NotRequired[int]
    top_up: NotRequired[int]  # in a row of its own


@dataclass(frozen=True)
class PayRun:
    """What `pay` would send, and add."""

    payments: list[Payment]
    top_ups: dict[Stint, int]
    rows: list[PayRow]
    amount: int
    with_fees: int | None  # on a marketplace
    remarks: list[str]


def plan_pay_run(study: Study, wage: int | None) -> PayRun:
    """Read the marketplace, and work out what is due, with top-ups to `wage` an hour. It sends nothing."""
    remarks = []
    if listed := recruitment_of(study):
        with holding(study.pk) as recruitment:
            remarks = refresh(recruitment)
    payments, top_ups = payments_ready(study), top_ups_to(study, wage) if wage else {}
    short = study.participations.filter(pk__in=[stint.participation_id for stint in top_ups])
    names = {
        each.pk: each.worker.external_id or each.worker.pseudonym for each in short.select_related("worker")
    }
    rows = [PayRow(worker=each.worker, reward=each.reward, bonus=each.bonus) for each in payments]
    rows += [{"worker": names[stint.participation_id], "top_up": amount} for stint, amount in top_ups.items()]
    amount = sum(each.reward + each.bonus for each in payments) + sum(top_ups.values())
    with_fees = with_fee(amount, listed.fee_rate) if listed else None
    return PayRun(payments, top_ups, rows, amount, with_fees, remarks)


def commit_pay_run(study: Study, run: PayRun) -> None:
    """Record the top-ups and approvals, which `send_what_is_due` or the server then sends."""
    refuse_if_held(study)
    top_up(study, run.top_ups)
    if recruitment_of(study):
        approve_payments(study, run.payments)


def settle_payouts(study: Study, references: Sequence[str], *, were_paid: bool) -> list[str]:
    """A person's word on payouts that the marketplace could not settle: on all of them, or none."""
    payouts = find_payouts(study, references)
    for payout in payouts:
        if not payout.needs_person:
            raise InputError(f"Payout {payout.reference} needs no decision: it is {payout.state}.")
    with holding(study.pk):
        for payout in payouts:
            settle_payout(payout, was_paid=were_paid)
    return [payout.reference for payout in payouts]


def wake_recruitment(study: Study) -> None:
    """Have the server send what has been decided, even for a study that it had finished with."""
    if recruitment_of(study):
        with holding(study.pk):  # or a round that is under way would set its own time afterwards
            Recruitment.objects.filter(study=study).update(due_at=Now())


def refresh(recruitment: Recruitment, *, settled_too: bool = True) -> list[str]:
    """Learn what the marketplace knows, and return what it would not show. Needs the marketplace lock."""
    service = recruitment.service
    refusals = read_listings(recruitment, service, settled_too=settled_too)[1]
    for payout in bonuses.open_bonuses(recruitment.study).exclude(first_tried_at=None):
        bonuses.look_for(payout, service)
    return [f"{refusal}." for refusal in refusals]


def payments_ready(study: Study) -> list[Payment]:
    owed = unclaimed_in(study)
    undelivered = submissions_in(study).filter(decision=Decision.APPROVE).exclude(decision_due_at=None)
    payments = []
    for each in (approvable(study) | undelivered).select_related("listing"):
        reward = each.listing.offer.reward
        bonus = max(0, owed.get(each.participation_id or 0, 0) - (reward if each.listing.stage else 0))
        payments.append(Payment(each.worker_external_id, reward, bonus, each.pk))
    for debt in debts_in(study):
        if debt.carrier:
            approves = None if debt.is_approved else debt.submission.pk
            payments.append(Payment(debt.submission.worker_external_id, 0, debt.amount, approves))
    unsent = bonuses.open_bonuses(study).filter(state__in=UNSENT, needs_person=False)
    return payments + [
        Payment(worker, 0, amount)
        for worker, amount in unsent.values_list("participation__worker__external_id", "amount")
    ]


def approve_payments(study: Study, payments: list[Payment]) -> None:
    """Exactly those that were shown, unless someone has decided otherwise since."""
    with holding(study.pk):
        shown = submissions_in(study).filter(pk__in=[each.approves for each in payments if each.approves])
        undecided = shown.filter(decision="") | shown.filter(decision=Decision.RETURN, status__in=LAPSED)
        decisions.decide(undecided, Decision.APPROVE)
        shown.exclude(decision_due_at=None).update(decision_due_at=Now())
        bonuses.open_bonuses(study).filter(needs_person=False).update(due_at=Now())


def send_what_is_due(study: Study, on_left: Callable[[int], None] = lambda left: None) -> None:
    """Run rounds of paying until none is due. Raises MarketplaceError if the marketplace keeps failing."""
    failures, left = 0, None
    while recruitment_of(study):
        with holding(study.pk) as recruitment:
            error = sync_once(recruitment, recruit=False)
        before, left = left, _left_to_send(study)
        if left and left != before:
            on_left(left)
        failures = failures + 1 if error and left == before else 0
        if error and (isinstance(error, NoAccess) or failures >= MOST_FAILURES):
            raise error
        if not error and not (left and has_work_due(study)):
            return
        if error:
            time.sleep(back_off(failures, LONGEST_BACK_OFF_POLLS).total_seconds() / 4)


def count_open_bonuses(study: Study) -> tuple[int, int]:
    """Count those that are sent and do not show yet, and those that wait because of a restore."""
    bonus = bonuses.open_bonuses(study).filter(needs_person=False)
    waiting = bonus.filter(state=Payout.State.PLANNED).count() if hold_on(study) else 0
    return bonus.filter(state__in=[Payout.State.SENT, Payout.State.UNKNOWN]).count(), waiting


def _left_to_send(study: Study) -> int:
    unsent = bonuses.bonuses_due(study).filter(needs_person=False).exclude(state=Payout.State.SENT)
    return decisions.decisions_due(study).count() + unsent.count()
