import pytest
from django.db import IntegrityError

from crowdchat.money import format_money
from crowdchat.payments.actions import record_earning
from crowdchat.payments.models import LedgerEntry
from crowdchat.payments.queries import earned_by
from tests.support.world import enrol


def test_an_earning_is_credited_once_and_can_never_be_changed(make_study):
    study = make_study()
    worker = enrol(study).pk
    for key, amount in [("room:1", 60), ("room:1", 30), ("room:2", 5), ("room:3", 0)]:
        record_earning(worker, study.version, key=key, kind="chat", amount=amount)
    entries = LedgerEntry.objects.filter(participation=worker)
    for tamper in (
        entries.delete,
        lambda: entries.update(amount=1),
        lambda: entries.update(note="a", kind="b"),
    ):
        with pytest.raises(IntegrityError, match="append-only"):
            tamper()
    assert (earned_by(worker), entries.count()) == (65, 2)


@pytest.mark.parametrize(
    ("minor", "currency", "text"),
    [(0, "USD", "$0.00"), (123456, "EUR", "€1,234.56"), (500, "JPY", "500 JPY"), (1500, "KWD", "1.500 KWD")],
)
def test_amounts_are_shown_in_their_currency(minor, currency, text):
    assert format_money(minor, currency) == text
