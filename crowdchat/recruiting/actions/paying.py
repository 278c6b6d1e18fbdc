"""Paying: catching up with the marketplace, saying what would be sent, and sending it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models.functions import Now

from crowdchat.errors import InputError
from crowdchat.marketplaces.errors import NoAccess
from crowdchat.money import with_fee
from crowdchat.payments.holds import refuse_if_held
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
from crowdchat.runtime.terminal import note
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

    def as_json(self) -> dict[str, Any]:
        return {"worker": self.worker, "reward": self.reward, "bonus": self.bonus}


@dataclass(frozen=True)
class PayRun:
    """What `pay` would send, and add."""

    payments: list[Payment]
    top_ups: dict[Stint, int]
    rows: list[dict[str, Any]]
    amount: int
    with_fees: int | None  # on a marketplace


def plan_pay_run(study: Study, wage: int | None) -> PayRun:
    if listed := recruitment_of(study):
        with holding(study.pk) as recruitment:
            refresh(recruitment)
    payments, top_ups = payments_ready(study), top_ups_to(study, wage) if wage else {}
    short = study.participations.filter(pk__in=[stint.participation_id for stint in top_ups])
    names = {
        each.pk: each.worker.external_id or each.worker.pseudonym for each in short.select_related("worker")
    }
    rows = [each.as_json() for each in payments]
    rows += [{"worker": names[stint.participation_id], "top_up": amount} for stint, amount in top_ups.items()]
    amount = sum(each.reward + each.bonus for each in payments) + sum(top_ups.values())
    return PayRun(payments, top_ups, rows, amount, with_fee(amount, listed.fee_rate) if listed else None)


def commit_pay_run(study: Study, run: PayRun) -> None:
    """`send_what_is_due` or the server then sends it."""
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


def refresh(recruitment: Recruitment, *, settled_too: bool = True) -> None:
    """Learn what the marketplace knows, and send nothing. Needs the marketplace lock."""
    service = recruitment.service
    for refusal in read_listings(recruitment, service, settled_too=settled_too)[1]:
        note(f"{refusal}.")
    for payout in bonuses.open_bonuses(recruitment.study).exclude(first_tried_at=None):
        bonuses.look_for(payout, service)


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


def send_what_is_due(study: Study) -> None:
    """Rounds of paying until none is due; or raise MarketplaceError if the marketplace keeps failing."""
    failures, left = 0, None
    while True:
        with holding(study.pk) as recruitment:
            error = sync_once(recruitment, recruit=False)
        before, left = left, _left_to_send(study)
        if left and left != before:
            note(f"{left:,} left to send")
        failures = failures + 1 if error and left == before else 0
        if error and (isinstance(error, NoAccess) or failures >= MOST_FAILURES):
            raise error
        if not error and not (left and has_work_due(study)):
            return
        if error:
            time.sleep(back_off(failures, LONGEST_BACK_OFF_POLLS).total_seconds() / 4)


def _left_to_send(study: Study) -> int:
    unsent = bonuses.bonuses_due(study).filter(needs_person=False).exclude(state=Payout.State.SENT)
    return decisions.decisions_due(study).count() + unsent.count()
