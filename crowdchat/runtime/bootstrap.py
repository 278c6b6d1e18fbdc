"""Opening a home: its folder, Django, its database and its schema."""

import atexit
import gc
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pkgutil import iter_modules
from urllib.parse import urlsplit

import django
import psycopg
from django.apps import apps
from django.conf import settings
from django.core.management import execute_from_command_line
from django.db import connection

from crowdchat.errors import InputError
from crowdchat.runtime.db.locks import own_connection
from crowdchat.runtime.db.postgres import BINARIES, EmbeddedPostgres
from crowdchat.runtime.failures import explained
from crowdchat.runtime.home import Home

_opened: list[Home] = []


@cache
def set_up_django() -> None:
    """Read the settings and load the apps. This creates nothing, and opens no connection."""
    # Or pydantic reads every installed package's metadata.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    gc.set_threshold(50_000)  # at Python's 700, a process spends much of its start collecting nothing
    os.environ["CROWDCHAT_HOME"] = str(Home.from_environment().path)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "crowdchat.settings")
    if (url := os.environ.get("DATABASE_URL")) and not _names_postgresql(url):
        raise InputError(
            "DATABASE_URL must name a PostgreSQL database: postgres://USER:PASSWORD@HOST/NAME, "
            "with any # / ? or @ in the password percent-encoded."
        )
    django.setup()
    atexit.register(gc.freeze)  # the last garbage collection takes a fifth of a short command's time


def configure() -> Home:
    """Prepare the home and set Django up, without touching the database."""
    home = Home.from_environment()
    home.prepare()
    set_up_django()
    if not os.environ.get("CROWDCHAT_SECRET_KEY"):
        settings.SECRET_KEY = home.read_secret_key()  # a new home had none when the settings were read
    return home


def _names_postgresql(url: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(url)
        return (
            parts.scheme.startswith(("postgres", "psql", "pgsql"))
            and parts.port != 0
            and bool(parts.path[1:])
        )
    return False


def embedded_postgres() -> EmbeddedPostgres | None:
    return EmbeddedPostgres(Home.from_environment()) if settings.CROWDCHAT_EMBEDDED_DATABASE else None


@contextmanager
def open_home(*, migrate: bool = True, create: bool = True) -> Iterator[Home]:
    """Start what a command needs, whether or not `serve` is running. A nested call shares the open home."""
    if _opened:
        yield _opened[0]
        return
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
        if migrate and not _is_up_to_date():
            from crowdchat.runtime.db.schema import bring_up_to_date  # noqa: PLC0415 (it imports models)

            bring_up_to_date(home)
        _opened.append(home)
        stack.callback(_opened.clear)
        yield home


def _is_up_to_date() -> bool:
    """Compare the names of the migrations alone, since loading them all would slow every command."""
    folders = {each.label: f"{each.path}/migrations" for each in apps.get_app_configs()}
    known = {(app, each.name) for app, folder in folders.items() for each in iter_modules([folder])}
    with suppress(psycopg.Error), own_connection() as direct:
        return set(direct.execute("SELECT app, name FROM django_migrations")) == known
    return False


def run_django_command(argv: list[str]) -> None:
    os.environ["PATH"] = f"{os.environ.get('PATH', os.defpath)}{os.pathsep}{BINARIES}"  # psql, for dbshell
    try:
        with explained(), open_home(migrate=False):
            execute_from_command_line(argv)
    except InputError as error:
        raise SystemExit(f"Error: {error}") from None
