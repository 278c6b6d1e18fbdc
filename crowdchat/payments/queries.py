"""Totals, in minor units."""

from typing import Any

from django.db.models import QuerySet, Sum

from crowdchat.payments.actions import SPLIT
from crowdchat.payments.models import LedgerEntry, Payout
from crowdchat.studies.models import Study
from crowdchat.studies.results import Money


def total(rows: QuerySet[Any], column: str = "amount") -> int:
    return int(rows.aggregate(total=Sum(column, default=0))["total"])


def totals_by(rows: QuerySet[Any], key: str) -> dict[Any, int]:
    return {name: int(amount) for name, amount in rows.values_list(key).annotate(Sum("amount")).order_by(key)}


def totals_by_kind(entries: QuerySet[LedgerEntry]) -> dict[str, int]:
    return totals_by(entries.exclude(kind=SPLIT), "kind")


def earned_by(participation_id: int) -> int:
    return total(LedgerEntry.objects.filter(participation_id=participation_id))


def ledger_of(study: Study) -> QuerySet[LedgerEntry]:
    return LedgerEntry.objects.filter(study_version__study=study)


def payouts_of(study: Study) -> QuerySet[Payout]:
    return Payout.objects.filter(participation__study=study)


def unpaid(entries: QuerySet[LedgerEntry]) -> QuerySet[LedgerEntry]:
    """Whether or not a payout is under way."""
    return entries.exclude(line__payout__state=Payout.State.PAID)


def budget_left(study: Study) -> int | None:
    pay = study.version.settings.pay
    return None if pay.budget is None else pay.minor(pay.budget) - total(study.reservations.all(), "cost")


def money_in(study: Study) -> Money:
    pay = study.version.settings.pay
    return Money(
        currency=pay.currency,
        earned=total(ledger_of(study)),
        paid=total(payouts_of(study).filter(state=Payout.State.PAID)),
        outstanding=total(unpaid(ledger_of(study))),
        committed=total(study.reservations.all(), "cost"),
        budget=None if pay.budget is None else pay.minor(pay.budget),
    )
