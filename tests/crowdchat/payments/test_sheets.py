import csv
import io
import re
from dataclasses import asdict
from datetime import UTC, date, datetime, timedelta

import pytest
from django.db import transaction
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from crowdchat.errors import InputError
from crowdchat.money import format_money, read_amounts
from crowdchat.payments.adjustments import grant
from crowdchat.payments.payouts import unmark_payouts
from crowdchat.payments.queries import money_in, payouts_of
from crowdchat.payments.sheets import mark_sheet_paid, write_sheet
from crowdchat.recruiting.actions.auditing import audit_study
from crowdchat.recruiting.actions.entry import finish_participation
from crowdchat.recruiting.actions.workers import rule_on
from tests.support import world
from tests.support.processes import refusal, run_json

OWED = {"ann": 150, "=1+1": 120_050, "zoë": 60}
SOON = datetime.now(UTC).date() + timedelta(days=3)


@pytest.fixture
def study(make_study):
    study = make_study()
    for worker, amount in OWED.items():
        grant(world.enrol(study, worker_id=worker), key="work", kind="bonus", amount=amount)
    return study


@pytest.fixture
def sheet(tmp_path):
    return tmp_path / "payouts.csv"


def listed(study, sheet):
    write_sheet(study, sheet)
    return list(csv.DictReader(io.StringIO(sheet.read_text("utf-8-sig"))))


def test_a_sheet_is_written_marked_in_part_and_written_again(study, sheet):
    assert run_json("pay", study.name, "--sheet", sheet)["sheet"]["amount"] == sum(OWED.values())
    first = listed(study, sheet)
    assert [(row["worker"], row["amount"]) for row in first] == [
        ("ann", "1.50"),
        ("'=1+1", "1200.50"),
        ("zoë", "0.60"),
    ]
    assert "no row is marked" in refusal("pay", study.name, "--mark-paid", sheet)
    sheet.write_text(sheet.read_text("utf-8-sig").replace("1.50,USD,", "1.50,USD,yes"))
    marked = run_json("pay", study.name, "--mark-paid", sheet)["marked"]
    assert marked == {
        "rows": 1,
        "amount": 150,
        "already_paid": 0,
        "left_unpaid": 2,
        "unknown": 0,
        "unknown_amount": 0,
    }
    assert mark_sheet_paid(study, sheet, every_row=False).already_paid == 1
    assert listed(study, sheet) == first[1:]


def test_what_is_earned_after_a_sheet_goes_on_a_row_of_its_own(study, sheet, tmp_path):
    before = listed(study, sheet)
    grant(study.participations.first(), key="more", kind="bonus", amount=7)
    *same, more = listed(study, tmp_path / "later.csv")
    assert (same, more["worker"], more["amount"]) == (before, "ann", "0.07")
    mark_sheet_paid(study, sheet, every_row=True)
    assert money_in(study).outstanding == 7


@pytest.mark.parametrize(
    "saved",
    [
        "Payouts, March\n\nReference;Amount;PAID\n{0};1,5;Ja\n\n{1};1.200,50;x\n{2};0,6;\nTotal;1202,6;\n",
        'paid,reference,amount\n2026-01-03,{0},$1.50\n3 Jan 2026,{1},"$1,200.50"\nno,{2},$0.60\n',
        "reference\tpaid\n {0} \t✓\n{1}\tTRUE\n{2}\tFALSE\n",
    ],
    ids=["a German spreadsheet", "dates and symbols", "columns removed"],
)
def test_a_sheet_as_people_save_it(study, sheet, saved):
    sheet.write_text(saved.format(*(row["reference"].lower() for row in listed(study, sheet))), "utf-16")
    mark_sheet_paid(study, sheet, every_row=False)
    assert money_in(study).outstanding == 60


def test_a_sheet_saved_as_a_workbook(study, sheet):
    book, (first, _, last) = Workbook(), listed(study, sheet)
    for row in [
        ["reference", "amount", "paid"],
        [first["reference"], 1.5, True],
        [last["reference"], 0.2 * 3, 1],
    ]:
        book.active.append(row)
    book.save(saved := sheet.with_suffix(".xlsx"))
    assert mark_sheet_paid(study, saved, every_row=False).amount == 210


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("{1},1200.00,yes", r"row 3: the amount is .*\$1,200.50 is owed"),
        ("{1},1200.50,maybe", 'row 3: "paid" holds "maybe"'),
        ("{1},1200.50,Friday", 'row 3: "paid" holds "Friday"'),
        ("{1},1200.50,September", 'row 3: "paid" holds "September"'),
        ("{1},1200.50,10:30 am", 'row 3: "paid" holds "10:30 am"'),
        (f"{{1}},1200.50,{SOON}", "row 3: .* is still to come"),
        (f"{{1}},1200.50,{SOON:%d/%m/%Y}", "row 3: .* is still to come"),
        (f"{{1}},1200.50,{SOON:%d %B}", "row 3: .* is still to come"),
        (f"{{1}},1200.50,{(SOON - date(1899, 12, 30)).days}", "row 3: .* is still to come"),
        ("P-NOSUCH,1.00,yes", "row 3: this study has no payout"),
        (",1200.50,yes", "row 3: it is marked as paid, but has no reference"),
        ("Anna,1200.50,2026-01-31", "row 3: it is marked as paid, but has no reference"),
    ],
    ids=lambda value: re.sub(r"\d", "", value),
)
def test_one_bad_row_marks_nothing(study, sheet, row, message):
    references = [each["reference"] for each in listed(study, sheet)]
    sheet.write_text(f"reference,amount,paid\n{{0}},1.50,yes\n{row}\n".format(*references))
    with pytest.raises(InputError, match=message):
        mark_sheet_paid(study, sheet, every_row=False)
    assert money_in(study).paid == 0


def test_rejected_work_leaves_the_sheet_and_approval_brings_it_back(study, sheet):
    for participation in study.participations.all():
        participation.step = "finished"
        participation.save()
    listed(study, sheet)
    grant(study.participations.first(), key="more", kind="chat", amount=7)
    before = {row["reference"]: row["amount"] for row in listed(study, sheet)}
    for _ in range(2):
        rule_on(study, "ann", None, "reject", "Nonsense")
        assert [row["amount"] for row in listed(study, sheet)] == ["1200.50", "0.60"]
        rule_on(study, "ann", None, "approve")
        assert write_sheet(study, sheet).listed_before == 4
        assert {row["reference"]: row["amount"] for row in listed(study, sheet)} == before
    mark_sheet_paid(study, sheet, every_row=True)
    assert (money_in(study).outstanding, asdict(audit_study(study))["differences"]) == (0, [])


def test_today_counts_as_paid_however_it_is_written(study, sheet):
    today = datetime.now(UTC)
    marks = (f"{today:%d/%m/%Y}", f"{today:%m/%d/%y}", f"{today:%d %b}")
    rows = (f"{row['reference']},{mark}" for row, mark in zip(listed(study, sheet), marks, strict=True))
    sheet.write_text("\n".join(["reference,paid", *rows]))
    assert mark_sheet_paid(study, sheet, every_row=False).rows == 3


def test_a_mark_can_be_undone_and_the_row_comes_back_as_it_was(study, sheet):
    first, *_ = before = listed(study, sheet)
    mark_sheet_paid(study, sheet, every_row=True)
    with pytest.raises(InputError, match="has no payout P-NOSUCH"):
        unmark_payouts(study, [first["reference"], "P-NOSUCH"])
    assert money_in(study).outstanding == 0
    assert run_json("pay", study.name, "--unmark", first["reference"].lower())["money"]["outstanding"] == 150
    assert listed(study, sheet) == before[:1]
    with pytest.raises(InputError, match="is not marked as paid"):
        unmark_payouts(study, [first["reference"]])


def test_a_sheet_does_not_replace_another_file_and_then_lists_nothing(study, sheet):
    sheet.write_text("name,grade\nann,A\n")
    assert "add --force" in refusal("pay", study.name, "--sheet", sheet)
    assert (sheet.read_text(), payouts_of(study).count()) == ("name,grade\nann,A\n", 0)
    assert run_json("pay", study.name, "--sheet", sheet, "--force")["sheet"]["rows"] == 3


def test_a_completion_code_can_be_checked_and_paid(study):
    with transaction.atomic():
        finish_participation(study.participations.first().pk, "done")
    code = study.participations.first().completion_code
    assert run_json("worker", "show", study.name, code.lower())["worker"] == "ann"
    assert "has no worker, code or assignment" in refusal("worker", "show", study.name, "BCDFGHJKLM")
    [paid] = run_json("worker", "paid", study.name, code, "--note", "cash")["participations"]
    assert (paid["outstanding"], money_in(study).paid) == (0, 150)


@given(st.integers(0, 10**11), st.sampled_from(["USD", "EUR", "JPY", "KWD"]))
def test_an_amount_that_we_print_can_be_read_back(minor, currency):
    assert minor in read_amounts(format_money(minor, currency), currency)
