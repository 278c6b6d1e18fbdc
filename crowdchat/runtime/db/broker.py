"""Celery's default broker: a pgmq queue inside crowdchat's own database."""

from collections.abc import Mapping
from typing import Any

from psycopg.conninfo import make_conninfo

from crowdchat.runtime.db.connecting import libpq_keywords


def pgmq_options(database: Mapping[str, Any]) -> dict[str, Any]:
    # pgmq keeps five keywords, and joins them unquoted with the password last. Carried inside
    # the password, the whole quoted string follows them and overrides them, TLS options included.
    whole = make_conninfo(**libpq_keywords(database))
    return {
        "conn_string": make_conninfo(password=f"'' {whole}"),
        "init_extension": False,
        "pool_size": 4,
        "pool_timeout": 5,
        "wait_time_seconds": 1,
        "polling_interval": 0.1,
    }
