"""Connecting to the database without the ORM."""

from collections.abc import Mapping
from typing import Any

_KEYWORDS = {"HOST": "host", "PORT": "port", "NAME": "dbname", "USER": "user", "PASSWORD": "password"}

# First halves of the two-part keys of our advisory locks.
MIGRATION_LOCK = 0x63630001
WEB_PROCESS_LOCK = 0x63630002
JOB_LOCK = 0x63630003
JOB_WORKER_LOCK = 0x63630004
JOB_QUEUE_LOCK = 0x63630005
BUDGET_LOCK = 0x63630006
MARKETPLACE_LOCK = 0x63630007
CONSOLE_JOB_LOCK = 0x63630008
BACKUP_LOCK = 0x63630009
REMOVAL_LOCK = 0x6363000A
NETWORK_LOCK = 0x63630010
FORM_LOCK = 0x63630020


def libpq_keywords(database: Mapping[str, Any]) -> dict[str, Any]:
    """One entry of Django's DATABASES, as arguments for psycopg."""
    keywords = {keyword: database[key] for key, keyword in _KEYWORDS.items() if database.get(key)}
    return keywords | {key: value for key, value in database["OPTIONS"].items() if key != "pool"}
