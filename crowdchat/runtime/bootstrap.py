"""Opening a home: its folder, Django, its database and its schema."""

import atexit
import gc
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from crowdchat.errors import InputError
from crowdchat.runtime.database import MIGRATION_LOCK, libpq_keywords
from crowdchat.runtime.home import Home

if TYPE_CHECKING:
    from crowdchat.runtime.postgres import EmbeddedPostgres


def configure() -> Home:
    """Prepare the home and set Django up, without touching the database."""
    import django

    gc.set_threshold(20_000)  # at Python's 700, a command spends much of its start collecting nothing
    home = Home.from_environment()
    home.prepare()
    os.environ["CROWDCHAT_HOME"] = str(home.path)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "crowdchat.settings")
    if not (os.environ.get("DATABASE_URL") or "postgres").startswith(("postgres", "psql", "pgsql")):
        raise InputError("DATABASE_URL must name a PostgreSQL database: postgres://USER:PASSWORD@HOST/NAME.")
    django.setup()
    import_module("crowdchat.celery")  # tasks go to the default app, which this configures
    atexit.register(gc.freeze)  # the last garbage collection takes a fifth of a short command's time
    return home


def embedded_postgres() -> "EmbeddedPostgres | None":
    from django.conf import settings

    from crowdchat.runtime.postgres import EmbeddedPostgres

    return EmbeddedPostgres(Home.from_environment()) if settings.CROWDCHAT_EMBEDDED_DATABASE else None


@contextmanager
def open_home(*, migrate: bool = True, create: bool = True) -> Iterator[Home]:
    """Everything a command needs, whether or not `serve` is running."""
    from django.db import connection

    folder = Home.from_environment().path
    if not (create or folder.exists() or os.environ.get("DATABASE_URL")):
        raise InputError(
            f"There are no studies in {folder}; run this where you created them, or set CROWDCHAT_HOME."
        )
    home = configure()
    with ExitStack() as stack:
        if postgres := embedded_postgres():
            stack.enter_context(postgres.in_use())
        stack.callback(connection.close_pool)  # type: ignore[attr-defined]
        stack.callback(connection.close)
        if migrate:
            _migrate()
        yield home


def run_django_command(argv: list[str]) -> None:
    from django.core.management import execute_from_command_line

    from crowdchat.runtime.postgres import BINARIES

    os.environ["PATH"] = f"{os.environ.get('PATH', os.defpath)}{os.pathsep}{BINARIES}"  # psql, for dbshell
    try:
        with open_home(migrate=False):
            execute_from_command_line(argv)
    except InputError as error:
        raise SystemExit(f"Error: {error}") from None


def _migrate() -> None:
    import psycopg
    from django.core.management import call_command
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    try:
        guard = psycopg.connect(**libpq_keywords(connection.settings_dict), autocommit=True)
    except psycopg.OperationalError as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"Cannot reach the database ({reason}); check DATABASE_URL.") from error
    with guard:
        guard.execute("SET lock_timeout = 0")
        guard.execute("SELECT pg_advisory_lock(%s, 0)", [MIGRATION_LOCK])
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False)
