"""Gathering what a worker is owed into payouts, and recording how each one ends."""

from base64 import b32encode
from collections.abc import Sequence
from hashlib import sha256

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from crowdchat.errors import InputError
from crowdchat.payments.budget import lock_reservation
from crowdchat.payments.models import LedgerEntry, Payout, PayoutLine
from crowdchat.payments.queries import payouts_of
from crowdchat.studies.models import Participation, Study

Kind, State = Payout.Kind, Payout.State
UNSENT = (State.PLANNED, State.FAILED)


def unclaimed(participation: Participation) -> QuerySet[LedgerEntry]:
    return participation.ledger.filter(line=None)


@transaction.atomic
def plan_payout(
    participation: Participation,
    entries: QuerySet[LedgerEntry],
    kind: Payout.Kind,
    assignment_id: str = "",
    reference: str = "",
) -> Payout | None:
    """For those of `entries` that are in no payout yet; None if they come to nothing."""
    lock_reservation(participation.pk)
    owed = list(entries.filter(participation=participation, line=None).order_by("key"))
    if (amount := sum(entry.amount for entry in owed)) <= 0:
        return None
    # The same earnings give the same reference, even in a database restored from before they were paid.
    digest = sha256(repr([participation.key.hex, [entry.key for entry in owed]]).encode()).digest()
    payout = participation.payouts.create(
        reference=reference or f"P-{b32encode(digest)[:14].decode()}",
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


def find_payouts(study: Study, references: Sequence[str]) -> list[Payout]:
    """By references as a person typed them. Raises InputError if one is unknown."""
    wanted = {each.strip().upper(): each for each in references}
    found = payouts_of(study).in_bulk(list(filter(str.isprintable, wanted)), field_name="reference")
    for reference in wanted.keys() - found.keys():
        raise InputError(
            f'"{study.name}" has no payout {wanted[reference][:40]}; '
            "a sheet, `crowdchat worker show` and the console give the references."
        )
    return list(found.values())


@transaction.atomic
def unmark_payouts(study: Study, references: Sequence[str]) -> int:
    """Undo a person's word that these were paid by hand: all of them, or none. Returns the amount."""
    payouts = find_payouts(study, references)
    for payout in sorted(payouts, key=lambda each: each.participation_id):
        lock_reservation(payout.participation_id)
        marked = Payout.objects.filter(pk=payout.pk, kind=Kind.BY_HAND, state=State.PAID)
        if not marked.update(state=State.SENT, paid_at=None, note=""):
            raise InputError(
                f"Payout {payout.reference} is not marked as paid by hand, so nothing was undone."
            )
        if not payout.participation.worker.came_by_link:  # no sheet lists it, so a bonus will pay it
            payout.delete()
    return sum(payout.amount for payout in payouts)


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
