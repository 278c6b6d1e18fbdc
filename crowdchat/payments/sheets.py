"""The payout sheet, for a researcher who pays by their own means."""

import csv
import io
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from django.db import transaction

from crowdchat.corpus.dates import days_meant_by
from crowdchat.corpus.formats.table import defuse
from crowdchat.corpus.tables.columns import Columns, Row
from crowdchat.corpus.tables.reading import read_table_file
from crowdchat.corpus.tables.sheets import NoHeader
from crowdchat.errors import InputError
from crowdchat.files import is_forced, replacing
from crowdchat.marketplaces.registry import WITHOUT_API
from crowdchat.money import format_money, read_amounts, to_major
from crowdchat.payments.holds import hold_on, refuse_if_held
from crowdchat.payments.models import Payout
from crowdchat.payments.payouts import mark_paid, plan_payout, unclaimed
from crowdchat.payments.queries import ledger_of, payouts_of
from crowdchat.payments.recovery import amount_in, recover_payouts
from crowdchat.runtime.terminal import counted
from crowdchat.studies.models import Study

SHEET_FORMAT = 1
_HEADER = ("reference", "worker", "assignment", "code", "stage", "amount", "currency", "paid", "first_listed")
_COLUMNS = Columns(
    {"reference": ["reference", "ref"], **{name: [name] for name in ("amount", "paid", "worker", "stage")}},
    one_of=["reference"],
    without_header="use the sheet that `crowdchat pay --sheet` wrote, with its header",
)
_YES = {
    *("yes", "y", "x", "true", "1", "paid", "done", "ok", "sent", "✓", "✔", "☑", "✅"),
    *("ja", "oui", "si", "sí", "wahr", "vrai"),
}
_NO = {
    *("", "no", "n", "false", "0", "unpaid", "not paid", "pending", "-", "–"),
    *("nein", "non", "falsch", "faux"),
}


@dataclass(frozen=True)
class Sheet:
    rows: int
    amount: int
    listed_before: int


@dataclass(frozen=True)
class Marked:
    rows: int
    amount: int
    already_paid: int
    left_unpaid: int
    unknown: int = 0  # rows wholly for work done since the backup that the study was restored from
    unknown_amount: int = 0  # all that the sheet paid for such work

    def left_out(self, study: Study) -> str:
        return (
            f"The sheet also paid {study.format_money(self.unknown_amount)} for work done since the "
            "backup, which the ledger does not hold. A worker who does that work again earns it again."
        )


@transaction.atomic
def write_sheet(study: Study, out: Path) -> Sheet:
    """A row keeps its reference and amount on every sheet until it is marked as paid."""
    refuse_if_held(study)
    listed = payouts_of(study).filter(kind=Payout.Kind.BY_HAND).exclude(state=Payout.State.PAID)
    before = listed.count()
    if marked := _marked_in(out) & set(listed.values_list("reference", flat=True)):
        raise InputError(
            f"{out} has {counted(len(marked), 'row')} marked as paid and not recorded yet; "
            f"run `crowdchat pay {study.name} --mark-paid {out}` first."
        )
    owed = ledger_of(study).filter(line=None).values("participation")
    for participation in study.participations.filter(
        pk__in=owed, worker__marketplace__in=WITHOUT_API
    ).order_by("pk"):
        plan_payout(participation, unclaimed(participation), Payout.Kind.BY_HAND)
    listed.update(state=Payout.State.SENT)
    payouts = list(listed.select_related("participation__worker").order_by("pk"))
    currency, rows = study.version.settings.pay.currency, []
    for payout in payouts:
        one = payout.participation
        who = (one.worker.external_id or one.worker.pseudonym, one.assignment_id, one.completion_code or "")
        what = (one.stage, to_major(payout.amount, currency), currency)
        rows.append([payout.reference, *map(defuse, who), *what, "", payout.created_at.date(), SHEET_FORMAT])
    with replacing(out, columns=(header := [*_HEADER, "format_version"])) as file:
        file.write(csv_for_excel([header, *rows]))
    return Sheet(len(payouts), sum(payout.amount for payout in payouts), before)


@transaction.atomic
def mark_sheet_paid(study: Study, path: Path, *, every_row: bool) -> Marked:
    """Marks nothing unless the whole sheet is sound."""
    rows = [row for row in read_table_file(path, _COLUMNS) if _is_a_payout(path, row)]
    began = study.created_at.date()
    paid_rows = [row for row in rows if _is_marked(path, row, began, blank_means=every_row)]
    marked = {row["reference"].upper(): row for row in paid_rows}
    unmarked = [row for row in rows if row["reference"].upper() not in marked]
    if rows and not marked:
        raise InputError(
            f'{path}: no row is marked; write yes in the column "paid", or add --all if all are paid.'
        )
    currency, hold = study.version.settings.pay.currency, hold_on(study)
    if hold:
        recover_payouts(hold, path, marked.values(), unmarked)
    by_hand = payouts_of(study).filter(kind=Payout.Kind.BY_HAND)
    known = by_hand.in_bulk(field_name="reference")
    recovered = {payout.listed_as: payout for payout in known.values() if payout.listed_as}
    since = {key: row for key, row in marked.items() if hold and key not in known}
    paid = {
        _payout_in(path, row, known, currency) for row in paid_rows if row["reference"].upper() not in since
    }
    in_part = {recovered[key] for key in since if key in recovered} - paid
    fresh = [payout for payout in paid | in_part if mark_paid(payout, f"marked in {path.name}")]
    return Marked(
        rows=len(fresh),
        amount=sum(payout.amount for payout in fresh),
        already_paid=len(paid | in_part) - len(fresh),
        left_unpaid=len({row["reference"].upper() for row in unmarked}),
        unknown=len(since) - len(in_part),
        unknown_amount=sum(amount_in(path, row, currency) for row in since.values())
        - sum(payout.amount for payout in in_part),
    )


def csv_for_excel(rows: Iterable[Iterable[object]]) -> bytes:
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue().encode("utf-8-sig")  # the mark tells Excel it is UTF-8


def _marked_in(sheet: Path) -> set[str]:
    """Any mark counts, since writing over one could have a worker paid twice."""
    with suppress(InputError if is_forced() else NoHeader):  # it is no payout sheet
        rows = read_table_file(sheet, _COLUMNS) if sheet.is_file() else ()
        return {row["reference"].upper() for row in rows if row["paid"].casefold() not in _NO}
    return set()


def _is_a_payout(path: Path, row: Row) -> bool:
    """People add totals and remarks below a table."""
    if row["reference"].upper().startswith("P-"):
        return True
    if row["paid"].casefold() in _YES or days_meant_by(row["paid"], _today()):
        raise InputError(
            f"{path}, row {row.number}: it is marked as paid, but has no reference; put it back."
        )
    return False


def _is_marked(path: Path, row: Row, began: date, *, blank_means: bool) -> bool:
    mark = row["paid"].casefold().rstrip(".!\ufe0f")
    if not mark:
        return blank_means
    if mark in _YES | _NO:
        return mark in _YES
    place, today = f'{path}, row {row.number}: "paid" holds "{row["paid"][:40]}"', _today()
    if not (days := days_meant_by(row["paid"], today)):
        raise InputError(f"{place}; write yes, no or the date on which you paid, such as {today}.")
    # Where it can be read in two ways, only a reading since the study began can be meant.
    if max(days) > today and not any(began - timedelta(days=1) <= day <= today for day in days):
        raise InputError(f"{place}, a day that is still to come in UTC; write yes once you have paid it.")
    return True


def _today() -> date:
    return datetime.now(UTC).date()


def _payout_in(path: Path, row: Row, known: dict[str, Payout], currency: str) -> Payout:
    place = f"{path}, row {row.number}"
    if (payout := known.get(row["reference"].upper())) is None:
        raise InputError(
            f'{place}: this study has no payout "{row["reference"][:40]}", or its work was rejected since; '
            "check the study's name, and approve that work if you have paid it, or else remove the row."
        )
    if row["amount"] and payout.amount not in read_amounts(row["amount"], currency):
        raise InputError(
            f'{place}: the amount is "{row["amount"][:40]}", '
            f"but {format_money(payout.amount, currency)} is owed; "
            "pay that, and add anything more with `crowdchat worker bonus`."
        )
    return payout
