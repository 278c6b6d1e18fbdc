"""Matching a sheet that was written since a backup with what the restored ledger owes.

The first such sheet listed all that a worker was owed in the backup, and perhaps more.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

from django.db.models import Q, QuerySet

from crowdchat.corpus.tables.columns import Row
from crowdchat.errors import InputError
from crowdchat.marketplaces.registry import WITHOUT_API
from crowdchat.money import format_money, read_amounts
from crowdchat.payments.models import Hold, LedgerEntry, Payout
from crowdchat.payments.payouts import plan_payout, unclaimed
from crowdchat.payments.queries import payouts_of, total
from crowdchat.studies.models import Participation


def recover_payouts(hold: Hold, path: Path, marked: Iterable[Row], unmarked: Iterable[Row]) -> None:
    """Plan a payout for what each marked row covers of the backup's debts."""
    currency = hold.study.version.settings.pay.currency
    known = {name for names in payouts_of(hold.study).values_list("reference", "listed_as") for name in names}
    # The debt may be in their other row.
    still_owed = {row["worker"] for row in unmarked if row["reference"].upper() not in known}
    rows = [row for row in marked if row["reference"].upper() not in known]
    for row in rows:
        amount = amount_in(path, row, currency)
        for participation, owed in () if row["worker"] in still_owed else _debts(hold, path, row):
            if total(owed) <= amount and (payout := plan_payout(participation, owed, Payout.Kind.BY_HAND)):
                payout.listed_as = row["reference"].upper()
                payout.save(update_fields=["listed_as"])
                break
    for row in (row for row in rows if row["worker"] not in still_owed):
        for _, owed in _debts(hold, path, row):
            if total(owed) > amount_in(path, row, currency):
                raise InputError(
                    f'{path}, row {row.number}: the amount is "{row["amount"][:40]}", but the backup owes '
                    f"{format_money(total(owed), currency)}; correct it, record any earlier sheet first, "
                    "or use `crowdchat worker paid`."
                )


def amount_in(path: Path, row: Row, currency: str) -> int:
    if not (readings := read_amounts(row["amount"], currency)):
        raise _lacking(path, row, "amount")
    return min(readings)


def _debts(hold: Hold, path: Path, row: Row) -> Iterator[tuple[Participation, QuerySet[LedgerEntry]]]:
    if not row["worker"]:
        raise _lacking(path, row, "worker")
    who = (row["worker"], row["worker"].removeprefix("'"))
    theirs = hold.study.participations.filter(
        worker__marketplace__in=WITHOUT_API, started_at__lt=hold.restored_at
    )
    theirs = theirs.filter(Q(worker__external_id__in=who) | Q(worker__pseudonym__in=who))
    for participation in theirs.filter(stage=row["stage"]) if row["stage"] else theirs:
        yield participation, unclaimed(participation).filter(created_at__lt=hold.restored_at)


def _lacking(path: Path, row: Row, column: str) -> InputError:
    return InputError(
        f"{path}, row {row.number}: this study was restored, so it needs the row's {column}; put it back."
    )
