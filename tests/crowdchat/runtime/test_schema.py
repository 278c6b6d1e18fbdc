from collections import Counter
from itertools import chain

import psycopg
import pytest
from django.db import connection

from crowdchat.runtime.db.connecting import libpq_keywords
from tests.support.processes import run

pytestmark = pytest.mark.e2e
CATALOGUE = {
    "columns": "SELECT table_schema, table_name, column_name, udt_name, character_maximum_length, "
    "numeric_precision, is_nullable, column_default, is_identity, generation_expression, collation_name "
    "FROM information_schema.columns WHERE table_schema IN ('public', 'pgmq')",
    "constraints": "SELECT conrelid::regclass::text, pg_get_constraintdef(oid) FROM pg_constraint "
    "WHERE connamespace = 'public'::regnamespace",
    "indexes": "SELECT indrelid::regclass::text, indisunique, "
    "split_part(pg_get_indexdef(indexrelid), ' USING ', 2) "
    "FROM pg_index JOIN pg_class ON oid = indrelid WHERE relnamespace = 'public'::regnamespace",
    "triggers": "SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal",
    "functions": "SELECT proname, prosrc FROM pg_proc "
    "WHERE pronamespace::regnamespace::text IN ('public', 'pgmq')",
    "migrations": "SELECT app, name FROM django_migrations",
}


def test_a_new_database_is_what_every_migration_would_have_made(home):
    keywords, found = libpq_keywords(connection.settings_dict), {}
    for name, command in (("at_once", ("study", "status")), ("replayed", ("manage", "migrate"))):
        connection.cursor().execute(f"CREATE DATABASE {name}")
        done = run(*command, DATABASE_URL=f"postgres://{keywords['user']}@/{name}?host={keywords['host']}")
        assert done.returncode == 0, done.stderr
        with psycopg.connect(**keywords | {"dbname": name}) as made:
            found[name] = {what: Counter(made.execute(sql)) for what, sql in CATALOGUE.items()}
    at_once, replayed = found.values()
    assert all(at_once.values())
    differences = [
        *chain(*((at_once[what] - replayed[what]) + (replayed[what] - at_once[what]) for what in CATALOGUE))
    ]
    # Django's own tables of groups and permissions, which crowdchat leaves empty, get shorter keys.
    assert [row for row in differences if not (row[1].startswith("auth_") and row[2] == "id")] == []
