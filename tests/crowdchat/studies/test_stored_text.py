"""A new table, field or key must be declared, and the researcher's reasons follow an erasure."""

import pytest
from django.apps import apps
from django.db import models

from annotation.models import Item
from crowdchat.corpus.text import one_line
from crowdchat.payments.adjustments import give_bonus
from crowdchat.payments.queries import earned_by
from crowdchat.recruiting.actions.workers import rule_on, set_block
from crowdchat.runtime.db import backups
from crowdchat.studies.actions.review import redact
from crowdchat.studies.actions.withdrawal import withdraw
from crowdchat.studies.links import personal_path
from crowdchat.studies.stored_text import TABLES
from evaluation.models import Job
from lobby.models import ModelPartner
from tests.support import world
from tests.support.dialogs import model_study
from tests.support.markets import visit
from tests.support.stored import undeclared_in_home, undeclared_keys

WITHOUT_TEXT = (
    *(models.IntegerField, models.FloatField, models.DecimalField, models.BooleanField),
    *(models.DateField, models.DurationField, models.UUIDField, models.ForeignKey),
)


def can_hold_text(field):
    field = getattr(field, "base_field", field)
    return not (isinstance(field, WITHOUT_TEXT) or field.choices)


def test_every_field_that_can_hold_text_is_declared_once():
    ours = [model for model in apps.get_models() if model._meta.app_label.startswith("crowdchat_")]
    fields = [
        f"{model._meta.label}.{field.name}"
        for model in ours
        for field in filter(can_hold_text, model._meta.concrete_fields)
    ]
    declared = [f"{each.model._meta.label}.{name}" for each in TABLES for name in (*each.plain, *each.rules)]
    assert sorted(declared) == sorted(fields), "declare it in the app's stored.py"


def test_every_table_and_every_entry_of_the_home_is_backed_up_or_said_not_to_be(home):
    tables = {model._meta.db_table for model in apps.get_models(include_auto_created=True)}
    assert {name for name in tables if not name.startswith(backups.TABLES_KEPT)} <= {*backups.TABLES_LEFT_OUT}
    assert undeclared_in_home(home.path) == []


def test_a_key_that_no_handler_knows_is_noticed(task_study):
    study = task_study("[context]")
    item = Item.objects.filter(task_set__study=study)[:1]
    Item.objects.filter(pk__in=item).update(content={"hint": "Some words"})
    found = undeclared_keys()
    Item.objects.filter(task_set__study=study).update(content={})
    assert found - undeclared_keys() == {"Item.content.hint"}


@pytest.fixture
def quoted(web_process, make_study):
    """The researcher has quoted one worker to them, to their partner and to a stranger."""
    study, line = make_study(), "My neighbour Echidna Pademelon took this photo"
    conversation, writer, partner = world.chat_saying(study, line)
    _, stranger, other = world.chat_saying(study)
    rule_on(study, writer.pseudonym, None, "reject", "You named Echidna Pademelon")
    set_block(study, writer, "Named Echidna Pademelon")
    give_bonus(partner.participations.get(), 10, "For reporting the name Echidna Pademelon")
    give_bonus(stranger.participations.get(), 10, f"For finding “{line}”")
    give_bonus(other.participations.get(), 10, "For the antechinus")
    return conversation, writer, partner


def test_a_reason_that_quotes_removed_words_loses_them_and_keeps_its_effect(quoted):
    conversation, writer, partner = quoted
    assert {"LedgerEntry", "Worker"} <= set(world.tables_holding("echidna"))
    earned = [earned_by(each.participations.get().pk) for each in (writer, partner)]
    redact(conversation.pk, "echidna")
    assert world.tables_holding("echidna") == []
    assert "You named [redacted] Pademelon" in visit(personal_path(writer.participations.get())).text

    withdraw(writer)
    assert (world.tables_holding("pademelon"), world.tables_holding("antechinus")) == ([], ["LedgerEntry"])
    writer.refresh_from_db()
    assert writer.blocked_for and "did not accept" in visit(personal_path(writer.participations.get())).text
    assert [earned_by(each.participations.get().pk) for each in (writer, partner)] == earned


def test_a_rejection_that_is_yet_to_be_sent_still_goes_after_a_withdrawal(open_market):
    market = open_market("prolific", recruit__approval="manual")
    worker, _ = market.chat()
    market.hand_in(worker)
    rule_on(market.study, worker.name, None, "reject", "You wrote about a bettong. " * 5, "OTHER")
    withdraw(worker.worker)
    assert (market.sync(), worker.place.status) == (None, "REJECTED")
    assert world.tables_holding("bettong") == []


def test_an_error_that_echoes_removed_words_loses_them(web_process, tmp_path):
    study, line = model_study(tmp_path), "Is that Quokka  Bilby?"
    conversation, writer, _ = world.chat_saying(world.make_study(tmp_path), line)
    ModelPartner.objects.filter(study=study).update(problem=f"400: cannot answer '{one_line(line)}'")
    echo = Job.objects.create(kind="generate", spec={}, state="failed", error=f"ValueError: {line}")
    other = Job.objects.create(kind="generate", spec={}, state="failed", error="Out of memory")
    assert {"Job", "ModelPartner"} <= set(world.tables_holding("quokka"))
    redact(conversation.pk, "Quokka")
    assert world.tables_holding("quokka") == []
    assert {"Job", "ModelPartner"} <= set(world.tables_holding("bilby"))
    withdraw(writer)
    assert world.tables_holding("bilby") == []
    errors = dict(Job.objects.values_list("pk", "error"))
    assert errors[echo.pk]
    assert errors[other.pk] == "Out of memory"
