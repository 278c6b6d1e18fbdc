import pytest
from django.db import OperationalError, connection
from pgmq.base import PGMQConfig
from psycopg.conninfo import conninfo_to_dict

from crowdchat.console.tasks import recount_study
from crowdchat.runtime.broker import pgmq_options


def test_the_broker_reaches_the_same_database_with_the_same_options():
    options = {"sslmode": "verify-full", "pool": {}}
    database = {
        "HOST": "/a b",
        "PORT": 1,
        "NAME": "d b",
        "USER": "u",
        "PASSWORD": "p'a s\\s",
        "OPTIONS": options,
    }
    reached = conninfo_to_dict(PGMQConfig(conn_string=pgmq_options(database)["conn_string"]).dsn)
    expected = {"host": "/a b", "port": "1", "dbname": "d b", "user": "u", "password": "p'a s\\s"}
    assert reached == expected | {"sslmode": "verify-full"}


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
