"""Bringing a backup into an empty installation: all of it, or nothing."""

import json
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any

import psycopg
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from psycopg import sql

from crowdchat.console.accounts import PASSWORD_FILE
from crowdchat.errors import InputError
from crowdchat.files import replacing
from crowdchat.payments.holds import hold_payments
from crowdchat.runtime.db.backups import BACKUP_FORMAT, HOME_KEPT, MANIFEST, MEDIA, TABLES
from crowdchat.runtime.db.connecting import WEB_PROCESS_LOCK
from crowdchat.runtime.db.locks import lock_holders
from crowdchat.runtime.db.schema import holds_work, refuse_newer, schema_held
from crowdchat.runtime.home import SECRET_KEY, Home
from crowdchat.runtime.models import ConsoleJob

Manifest = dict[str, Any]
CHUNK_BYTES = 2**20
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, ValueError, KeyError, TypeError, RecursionError),
    *(psycopg.DataError, IntegrityError, psycopg.IntegrityError),
)


def restore_backup(home: Home, path: Path, on_progress: Callable[[int, int], None]) -> Manifest:
    """Returns its manifest, with the studies whose payments are `held`."""
    with _opened(path) as (archive, manifest), schema_held() as loader:
        wanted = {(app, name) for app, name in manifest["migrations"]}
        refuse_newer(loader, wanted, str(path))
        if holds_work():
            raise InputError(
                "This installation already has studies, datasets or models, which a restore never replaces; "
                "set CROWDCHAT_HOME to a new folder, or DATABASE_URL to an empty database."
            )
        if lock_holders(WEB_PROCESS_LOCK):
            raise InputError("A server is running on this database; stop it, and restore again.")
        if damaged := archive.testzip():
            raise InputError(f"{path} is damaged at {damaged}; use another copy.")
        with transaction.atomic():
            _build_schema(wanted)
            _fill_tables(archive, manifest)
            call_command("migrate", verbosity=0, interactive=False)
            ConsoleJob.objects.exclude(files={}).update(files={}, result={})
            held = hold_payments(datetime.fromisoformat(manifest["made_at"]))
            _write_files(archive, home, on_progress)
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE")
    return manifest | {"held": held, "has_key": SECRET_KEY in archive.namelist()}


@contextmanager
def _opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, Manifest]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if MANIFEST not in archive.namelist():
                raise InputError(
                    f"{path} has no {MANIFEST}; give a file just as `crowdchat backup` wrote it."
                )
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format_version"] > BACKUP_FORMAT:
                raise InputError(f"{path} was written by a newer crowdchat; upgrade to open it.")
            for name in archive.namelist():
                if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
                    raise InputError(f"{path} names a file outside the home, {name}; use another copy.")
            yield archive, manifest
    except _DAMAGE as error:
        raise InputError(
            f"{path} is not a whole backup; give a file just as `crowdchat backup` wrote it."
        ) from error
    except OSError as error:
        raise InputError(f"{error.filename or path} cannot be used ({error.strerror}); check it.") from error


def _build_schema(wanted: set[tuple[str, str]]) -> None:
    """As it was at the backup. A home that has only been opened has today's."""
    with connection.cursor() as cursor:
        cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")  # a table with checks pending cannot be altered
    executor = MigrationExecutor(connection)
    if set(executor.loader.applied_migrations) - wanted:
        executor.migrate([(app, None) for app in executor.loader.migrated_apps])
        executor = MigrationExecutor(connection)
    plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
    executor.migrate([], plan=[step for step in plan if (step[0].app_label, step[0].name) in wanted])


def _fill_tables(archive: zipfile.ZipFile, manifest: Manifest) -> None:
    with connection.cursor() as cursor:
        tables = {name: sql.Identifier(name) for name in manifest["tables"]}
        cursor.execute(sql.SQL("TRUNCATE {}").format(sql.SQL(", ").join(tables.values())).as_string())
        cursor.execute("SET CONSTRAINTS ALL DEFERRED")
        for name, table in tables.items():
            columns = sql.SQL(", ").join(map(sql.Identifier, manifest["tables"][name]["columns"]))
            statement = sql.SQL("COPY {} ({}) FROM STDIN").format(table, columns)
            with archive.open(f"{TABLES}/{name}") as member, cursor.copy(statement) as copy:
                while chunk := member.read(CHUNK_BYTES):
                    copy.write(chunk)
            if cursor.rowcount != manifest["tables"][name]["rows"]:
                raise EOFError(name)
            for sequence in connection.introspection.get_sequences(cursor, name):
                catch_up = sql.SQL("SELECT setval(%s, max({})) FROM {}")
                cursor.execute(
                    catch_up.format(sql.Identifier(sequence["column"]), table).as_string(), [sequence["name"]]
                )
        cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")


def _write_files(archive: zipfile.ZipFile, home: Home, on_progress: Callable[[int, int], None]) -> None:
    members = [
        each for each in archive.infolist() if each.filename.startswith(f"{MEDIA}/") and not each.is_dir()
    ]
    for done, member in enumerate(members, 1):
        with archive.open(member) as data:
            try:
                default_storage.save(member.filename.removeprefix(f"{MEDIA}/"), File(data))
            except Exception as error:  # each kind of storage has errors of its own
                raise InputError(
                    f"Nothing was restored, since a file cannot be stored ({error}); "
                    "mend that, and run this again."
                ) from error
        on_progress(done, len(members))
    kept = [name for name in archive.namelist() if name.partition("/")[0] in HOME_KEPT and name != SECRET_KEY]
    archive.extractall(home.path, kept)
    if SECRET_KEY in archive.namelist():
        with replacing(home.path / SECRET_KEY, private=True, force=True) as key:
            key.write(archive.read(SECRET_KEY))
    (home.path / PASSWORD_FILE).unlink(missing_ok=True)  # of an account that is gone
