"""Celery's default broker: a pgmq queue inside crowdchat's own database.

Left to itself, pgmq connects with five keywords, unquoted, which loses TLS options and breaks odd passwords.
It also accepts a pool, so this transport hands it one that connects as Django does.
"""

from functools import cached_property
from typing import Any

import psycopg
from django.conf import settings
from kombu.transport import pgmq, virtual
from pgmq import PGMQueue
from psycopg_pool import ConnectionPool

from crowdchat.runtime.db.connecting import libpq_keywords


class Channel(pgmq.Channel):
    @property
    def pgmq(self) -> Any:
        return self.connection.queues


class Transport(pgmq.Transport):
    Channel = Channel

    @cached_property
    def queues(self) -> Any:
        keywords = libpq_keywords(settings.DATABASES["default"])
        pool = ConnectionPool(kwargs=keywords, min_size=1, max_size=4, timeout=5, open=True)
        return PGMQueue(pool=pool, conn_string="", init_extension=False)

    def establish_connection(self) -> Any:
        self._reach_database()
        return virtual.Transport.establish_connection(self)  # type: ignore[no-untyped-call]

    def verify_connection(self, connection: Any) -> bool:
        try:
            self._reach_database()
        except psycopg.Error:
            return False
        return True

    def close_connection(self, connection: Any) -> None:
        try:
            super().close_connection(connection)
        finally:
            if queues := vars(self).pop("queues", None):
                queues.pool.close()

    def _reach_database(self) -> None:
        with self.queues.pool.connection() as connection:
            connection.execute("SELECT 1")
