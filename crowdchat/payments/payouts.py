"""Gathering what a worker is owed into payouts, and recording how each one ends."""

from base64 import b32encode
from hashlib import sha256

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from crowdchat.errors import InputError
from crowdchat.payments.budget import lock_reservation
from crowdchat.payments.models import LedgerEntry, Payout, PayoutLine
from crowdchat.studies.models import Participation

Kind, State = Payout.Kind, Payout.State
UNSENT = (State.PLANNED, State.FAILED)


def unclaimed(participation: Participation) -> QuerySet[LedgerEntry]:
    return participation.ledger.filter(line=None)


@transaction.atomic
def plan_payout(
    participation: Participation, entries: QuerySet[LedgerEntry], kind: Payout.Kind, assignment_id: str = ""
) -> Payout | None:
    """For those of `entries` that are in no payout yet; None if they come to nothing."""
    lock_reservation(participation.pk)
    owed = list(entries.filter(participation=participation, line=None).order_by("key"))
    if (amount := sum(entry.amount for entry in owed)) <= 0:
        return None
    # The same earnings give the same reference, even in a database restored from before they were paid.
    digest = sha256(repr([participation.key.hex, [entry.key for entry in owed]]).encode()).digest()
    payout = participation.payouts.create(
        reference=f"P-{b32encode(digest)[:14].decode()}",
        kind=kind,
        amount=amount,
        assignment_id=assignment_id,
    )
    PayoutLine.objects.bulk_create(PayoutLine(entry=entry, payout=payout) for entry in owed)
    return payout


def mark_paid(payout: Payout, note: str = "") -> bool:
    """False if it was paid already."""
    changes = {"state": State.PAID, "paid_at": Now(), "problem": "", "needs_person": False, "note": note}
    return bool(Payout.objects.filter(pk=payout.pk).exclude(state=State.PAID).update(**changes))


def cancel_unsent(participation: Participation) -> None:
    """Their entries are free for another payout. Needs the reservation's lock."""
    for payout in participation.payouts.filter(state__in=UNSENT).select_for_update():
        payout.delete()


def check_none_in_doubt(participation: Participation) -> None:
    if payout := participation.payouts.filter(kind=Kind.BONUS, state__in=[State.UNKNOWN, State.SENT]).first():
        raise InputError(
            f"Payout {payout.reference} to this worker may have been paid; "
            "wait, or run `crowdchat settle` on it."
        )


@transaction.atomic
def record_paid_by_hand(participation: Participation, note: str) -> int:
    """All that they are owed was paid some other way. Returns the amount."""
    lock_reservation(participation.pk)
    cancel_unsent(participation)
    check_none_in_doubt(participation)
    plan_payout(participation, unclaimed(participation), Kind.BY_HAND)
    return sum(
        payout.amount * mark_paid(payout, note) for payout in participation.payouts.exclude(state=State.PAID)
    )


@transaction.atomic
def settle_payout(payout: Payout, *, was_paid: bool) -> None:
    """A person's word on a payout that the marketplace could not settle."""
    if was_paid:
        mark_paid(payout, "settled by a person")
    else:
        again = {"state": State.PLANNED, "needs_person": False, "problem": "", "due_at": Now()}
        Payout.objects.filter(pk=payout.pk, needs_person=True).update(**again)
