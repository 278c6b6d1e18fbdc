import pytest
from django.conf import settings
from django.db import Error, OperationalError, connection

from crowdchat.celery import app
from crowdchat.console.tasks import recount_study
from crowdchat.errors import InputError
from crowdchat.runtime.failures import StorageHealth, explained
from tests.support.processes import refusal


def test_the_broker_reaches_the_same_database_with_the_same_options(database, monkeypatch):
    ours, password = settings.DATABASES["default"], "p'a s\\s:// =@"
    odd = ours | {"PASSWORD": password, "OPTIONS": ours["OPTIONS"] | {"sslcrl": "/a b/revoked.pem"}}
    monkeypatch.setitem(settings.DATABASES, "default", odd)
    with app.connection_for_write() as broker, broker.SimpleQueue("plumbing") as queue:
        queue.put("hello")
        assert queue.get(timeout=10).payload == "hello"
        with queue.channel.pgmq.pool.connection() as reached:
            assert (reached.info.dbname, reached.info.password) == (ours["NAME"], password)
            assert reached.info.get_parameters()["sslcrl"] == "/a b/revoked.pem"
    assert reached.closed


def test_a_task_rides_out_a_lost_connection_but_no_other_fault(database, monkeypatch, caplog):
    def run_as_task(statement):
        monkeypatch.setattr(
            "crowdchat.console.tasks.recount", lambda _: connection.cursor().execute(statement)
        )
        recount_study(0)

    with pytest.raises(OperationalError):
        run_as_task("DO $$ BEGIN RAISE deadlock_detected; END $$")
    run_as_task("SELECT pg_terminate_backend(pg_backend_pid())")
    connection.close()
    assert "crowdchat.console.recount lost the database" in caplog.text


@pytest.mark.parametrize(
    "condition",
    ["disk_full", "read_only_sql_transaction", "io_error", "internal_error", "lock_not_available"],
)
def test_any_failure_to_store_is_an_outage_and_one_sentence(database, condition):
    health = StorageHealth()
    with pytest.raises(InputError, match="The database could not be used"), explained(), health.watching():
        connection.cursor().execute(f"DO $$ BEGIN RAISE {condition}; END $$")
    assert health.failing_for


@pytest.mark.parametrize(
    "condition", ["unique_violation", "program_limit_exceeded", "untranslatable_character"]
)
def test_an_error_that_a_worker_s_text_could_cause_stops_no_clock(database, condition):
    health = StorageHealth()
    with pytest.raises(Error), explained(), health.watching():
        connection.cursor().execute(f"DO $$ BEGIN RAISE {condition}; END $$")
    assert not health.failing_for


@pytest.mark.e2e
def test_a_command_on_a_read_only_database_ends_in_one_sentence(database):
    connection.cursor().execute("ALTER DATABASE postgres SET default_transaction_read_only = on")
    try:  # a variable gives the command a process of its own, and so new connections
        assert "read-only transaction); see `crowdchat doctor`" in refusal(
            "account", "add", "ada", CROWDCHAT_DEBUG="false"
        )
    finally:
        connection.cursor().execute("ALTER DATABASE postgres RESET default_transaction_read_only")
