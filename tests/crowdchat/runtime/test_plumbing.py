import logging

from pgmq.base import PGMQConfig
from psycopg.conninfo import conninfo_to_dict

from crowdchat.runtime.broker import pgmq_options
from crowdchat.runtime.logs import TokenHidingFormatter
from crowdchat.studies.links import token_for
from crowdchat.studies.models import Participation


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


def test_logs_hold_no_personal_link():
    token = token_for(Participation())
    record = logging.makeLogRecord({"msg": f"Error: /p/{token}/gallery and /ws/chat/{token}/"})
    assert TokenHidingFormatter().format(record) == "Error: /p/TOKEN/gallery and /ws/chat/TOKEN/"
