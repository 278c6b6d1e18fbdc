"""The payout sheet, for a researcher who pays by their own means."""

import csv
import io
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from django.db import transaction
from django.db.models import Q

from crowdchat.corpus.dates import is_a_date
from crowdchat.corpus.formats.table import defuse
from crowdchat.corpus.tables import Columns, Row, read_table_file
from crowdchat.errors import InputError
from crowdchat.files import replacing
from crowdchat.payments.holds import hold_on, refuse_if_held
from crowdchat.payments.models import Hold, Payout
from crowdchat.payments.money import format_money, read_amounts, to_major
from crowdchat.payments.payouts import mark_paid, plan_payout, unclaimed
from crowdchat.payments.queries import ledger_of, payouts_of, total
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
    unknown: int = 0  # for work done since the backup that the study was restored from

    @property
    def left_out(self) -> str:
        return f"Left out {counted(self.unknown, 'row')} for work that is not in the restored backup."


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
    for participation in study.participations.filter(pk__in=owed, worker__marketplace="link").order_by("pk"):
        plan_payout(participation, unclaimed(participation), Payout.Kind.BY_HAND)
    listed.update(state=Payout.State.SENT)
    payouts, currency = list(listed.select_related("participation__worker").order_by("pk")), _currency(study)
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*_HEADER, "format_version"])
    for payout in payouts:
        one = payout.participation
        who = (one.worker.external_id or one.worker.pseudonym, one.assignment_id, one.completion_code or "")
        amount = (to_major(payout.amount, currency), currency)
        writer.writerow(
            [
                payout.reference,
                *map(defuse, who),
                one.stage,
                *amount,
                "",
                payout.created_at.date(),
                SHEET_FORMAT,
            ]
        )
    with replacing(out) as file:
        file.write(text.getvalue().encode("utf-8-sig"))  # the mark tells Excel it is UTF-8
    return Sheet(len(payouts), sum(payout.amount for payout in payouts), before)


@transaction.atomic
def mark_sheet_paid(study: Study, path: Path, *, every_row: bool) -> Marked:
    """Marks nothing unless the whole sheet is sound."""
    known = payouts_of(study).filter(kind=Payout.Kind.BY_HAND).in_bulk(field_name="reference")
    rows = [row for row in read_table_file(path, _COLUMNS) if _is_a_payout(path, row)]
    hold, paid, unknown = hold_on(study), {}, set()
    unpaid = [row for row in rows if not _is_marked(path, row, blank_means=every_row)]
    still_owed = {row["worker"] for row in unpaid if row["reference"].upper() not in known}
    for row in (row for row in rows if _is_marked(path, row, blank_means=every_row)):
        reference = row["reference"].upper()
        if reference in known or hold is None:
            paid[reference] = _payout_in(path, row, known, _currency(study))
        elif row["worker"] not in still_owed and (payout := _listed_since_the_backup(study, hold, path, row)):
            paid[reference] = known[reference] = payout
        else:
            unknown.add(reference)
    if rows and not paid and not unknown:
        raise InputError(
            f'{path}: no row is marked; write yes in the column "paid", or add --all if all are paid.'
        )
    fresh = [payout for payout in paid.values() if mark_paid(payout, f"marked in {path.name}")]
    unmarked = {row["reference"].upper() for row in rows} - set(paid) - unknown
    amount = sum(payout.amount for payout in fresh)
    return Marked(len(fresh), amount, len(paid) - len(fresh), len(unmarked), len(unknown))


def _listed_since_the_backup(study: Study, hold: Hold, path: Path, row: Row) -> Payout | None:
    """The first sheet after a backup listed all that the worker was owed in it, and perhaps more."""
    if not (row["worker"] and row["amount"]):
        raise InputError(
            f"{path}, row {row.number}: this study was restored, so it needs the row's worker and amount; "
            "put those columns back."
        )
    who = (row["worker"], row["worker"].removeprefix("'"))
    theirs = study.participations.filter(worker__marketplace="link", started_at__lt=hold.restored_at)
    theirs = theirs.filter(Q(worker__external_id__in=who) | Q(worker__pseudonym__in=who))
    for participation in theirs.filter(stage=row["stage"]) if row["stage"] else theirs:
        owed = unclaimed(participation).filter(created_at__lt=hold.restored_at)
        if 0 < total(owed) <= min(read_amounts(row["amount"], _currency(study)), default=0):
            return plan_payout(participation, owed, Payout.Kind.BY_HAND)
    return None


def _marked_in(sheet: Path) -> set[str]:
    """Any mark counts, since writing over one could have a worker paid twice."""
    with suppress(InputError):  # it is no payout sheet
        rows = read_table_file(sheet, _COLUMNS) if sheet.is_file() else ()
        return {row["reference"].upper() for row in rows if row["paid"].casefold() not in _NO}
    return set()


def _currency(study: Study) -> str:
    return study.version.settings.pay.currency


def _is_a_payout(path: Path, row: Row) -> bool:
    """People add totals and remarks below a table."""
    if row["reference"].upper().startswith("P-"):
        return True
    if row["paid"].casefold() in _YES or is_a_date(row["paid"]):
        raise InputError(
            f"{path}, row {row.number}: it is marked as paid, but has no reference; put it back."
        )
    return False


def _is_marked(path: Path, row: Row, *, blank_means: bool) -> bool:
    mark = row["paid"].casefold().rstrip(".!\ufe0f")
    if not mark:
        return blank_means
    if mark not in _YES | _NO and not is_a_date(mark):
        raise InputError(
            f'{path}, row {row.number}: "paid" holds "{row["paid"][:40]}"; write yes, no or a date.'
        )
    return mark not in _NO


def _payout_in(path: Path, row: Row, known: dict[str, Payout], currency: str) -> Payout:
    place = f"{path}, row {row.number}"
    if (payout := known.get(row["reference"].upper())) is None:
        raise InputError(
            f'{place}: this study has no payout "{row["reference"][:40]}", or its work was rejected since; '
            "check the study's name, or remove the row."
        )
    if row["amount"] and payout.amount not in read_amounts(row["amount"], currency):
        raise InputError(
            f'{place}: the amount is "{row["amount"][:40]}", '
            f"but {format_money(payout.amount, currency)} is owed; "
            "pay that, and add anything more with `crowdchat worker bonus`."
        )
    return payout
