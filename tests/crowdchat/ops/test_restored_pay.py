"""A restored ledger has forgotten what was paid since the backup. The workers have not."""

import csv
from datetime import timedelta

import pytest
from django.db.models import F
from django.db.models.functions import Now

from crowdchat.errors import InputError
from crowdchat.payments.adjustments import grant
from crowdchat.payments.models import Hold
from crowdchat.payments.queries import money_in, payouts_of
from crowdchat.payments.sheets import Marked, mark_sheet_paid, write_sheet
from crowdchat.recruiting.actions.sync import sync_if_due
from crowdchat.recruiting.models import Recruitment
from crowdchat.runtime.db.backups import write_backup
from tests.support import world
from tests.support.console import Console
from tests.support.markets import BASE, CHAT
from tests.support.processes import refusal, run, run_json

FULL = BASE + CHAT


@pytest.fixture
def back_up(home, tmp_path):
    def back_up():
        write_backup(home, tmp_path / "backup.zip")
        return tmp_path / "backup.zip"

    return back_up


@pytest.mark.parametrize("backed_up_when", ["working", "handed in", "planned"])
def test_a_marketplace_pays_nobody_again_and_nobody_short(either, back_up, restore_here, backed_up_when):
    market = either()
    paid_since, still_owed = market.chat(), market.chat()
    if backed_up_when != "working":
        market.hand_in(*paid_since)
    if backed_up_when == "planned":
        market.fail("pay", *["throttled"] * 100)
        market.sync()
        market.emulator.faults.stop()
    backup = back_up()
    if backed_up_when == "working":
        market.hand_in(*paid_since)
    market.sync(3)
    market.hand_in(*still_owed)
    assert market.received(*paid_since, *still_owed) == [FULL, FULL, 0, 0]

    restore_here(backup)
    with pytest.raises(InputError, match="on hold"):
        market.sync()
    Recruitment.objects.update(due_at=Now())
    sync_if_due(market.study.pk)
    assert market.received(*paid_since, *still_owed) == [FULL, FULL, 0, 0], "until a person says so"
    run_json("pay", market.study.name, "--yes")
    Hold.objects.update(lifted_at=F("lifted_at") - timedelta(hours=1))
    market.sync(3)
    assert market.received(*paid_since, *still_owed) == [FULL] * 4
    assert len(market.matters) == {"mturk": 0, "prolific": 2}[market.name], "Prolific shows no reference"
    for matter in market.matters:
        run_json("settle", market.study.name, matter["reference"], "--paid")
    assert (market.money["paid"], market.money["outstanding"], market.matters) == (4 * FULL, 0, [])
    assert run_json("audit", market.study.name)["differences"] == []


def test_a_bonus_that_prolific_has_yet_to_show_is_waited_for(open_market, back_up, restore_here):
    market = open_market("prolific")
    pair, backup = market.worked(), back_up()
    market.books.bonus_delay = timedelta(minutes=5)
    market.sync(2)
    restore_here(backup)
    run_json("pay", market.study.name, "--yes")
    market.sync(2)
    market.age(minutes=20)
    Hold.objects.update(lifted_at=F("lifted_at") - timedelta(minutes=20))
    market.sync(3)
    assert market.received(*pair) == [FULL, FULL]
    assert ["crowdchat did not send" in str(matter) for matter in market.matters] == [True, True]


def test_a_sheet_paid_since_the_backup_is_recorded_and_not_listed_again(
    make_study, back_up, restore_here, tmp_path
):
    study, sheet = make_study(), tmp_path / "sheet.csv"
    for worker in ("ann", "bob"):
        grant(world.enrol(study, worker_id=worker), key="work", kind="bonus", amount=150)
    backup = back_up()
    grant(world.enrol(study, worker_id="later"), key="work", kind="bonus", amount=70)
    run_json("pay", study.name, "--sheet", sheet)
    rows = sheet.read_text().splitlines()
    sheet.write_text("\n".join(row if ",bob," in row else row.replace("USD,", "USD,yes") for row in rows))

    restore_here(backup)
    assert "on hold" in Console(study).read("pay/")
    assert "--yes" in refusal("pay", study.name, "--sheet", tmp_path / "new.csv")
    for amount in (150, 0):  # recording it again changes nothing
        marked = run_json("pay", study.name, "--mark-paid", sheet)["marked"]
        assert (marked["amount"], marked["unknown"], marked["unknown_amount"]) == (amount, 1, 70)
    Console(study).do("pay/go-on/")
    run_json("pay", study.name, "--sheet", tmp_path / "new.csv")
    with (tmp_path / "new.csv").open() as file:
        assert [(row["worker"], row["amount"]) for row in csv.DictReader(file)] == [("bob", "1.50")]
    assert money_in(study).paid == 150


@pytest.fixture
def paid_since(make_study, back_up, restore_here, tmp_path):
    """The backup owes ann 1.50. A sheet since then paid that and `more`."""

    def restore(more):
        study, sheet = make_study(), tmp_path / "sheet.csv"
        grant(ann := world.enrol(study, worker_id="ann"), key="before", kind="bonus", amount=150)
        backup = back_up()
        if more:
            grant(ann, key="since", kind="bonus", amount=more)
        write_sheet(study, sheet)
        restore_here(backup)
        return study, sheet

    return restore


def test_what_a_sheet_paid_for_lost_work_is_reported_each_time(paid_since):
    study, sheet = paid_since(more=60)
    assert mark_sheet_paid(study, sheet, every_row=True) == Marked(1, 150, 0, 0, 0, unknown_amount=60)
    assert mark_sheet_paid(study, sheet, every_row=True) == Marked(0, 0, 1, 0, 0, unknown_amount=60)
    assert (
        "also paid $0.60 for work done since" in run("pay", study.name, "--mark-paid", sheet, "--all").stdout
    )
    assert vars(money_in(study)).items() >= {"paid": 150, "outstanding": 0}.items()


@pytest.mark.parametrize("typed", ["15.00", "0.15", "", "soon"])
def test_a_changed_amount_is_refused_after_a_restore_too(paid_since, typed):
    study, sheet = paid_since(more=0)
    sheet.write_text(sheet.read_text().replace(",1.50,", f",{typed},"))
    with pytest.raises(InputError, match=r"row 2: .*amount"):
        mark_sheet_paid(study, sheet, every_row=True)
    assert not payouts_of(study).exists()
