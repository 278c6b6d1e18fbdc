"""Hints to the web processes that something changed. A notice can be lost; the tables cannot."""

from collections.abc import Iterable, Mapping
from typing import Any

import orjson
from django.db import connection

CHANNEL = "crowdchat"
MAX_PAYLOAD_BYTES = 7900  # PostgreSQL's limit is 8,000
CHANGED: Mapping[str, Any] = {"type": "changed"}


def encode_notice(topics: Iterable[str], notice: Mapping[str, Any]) -> str:
    """A notice too long to carry becomes a plain hint to read the tables."""
    envelope = {"to": list(topics), "notice": notice}
    payload = orjson.dumps(envelope)
    if len(payload) > MAX_PAYLOAD_BYTES:
        payload = orjson.dumps(envelope | {"notice": CHANGED})
    return payload.decode()


def notify_changed(topics: Iterable[str]) -> None:
    """Delivered when the surrounding transaction commits."""
    payloads = [encode_notice([topic], CHANGED) for topic in topics]
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_notify(%s, payload) FROM unnest(%s::text[]) payload", [CHANNEL, payloads])
