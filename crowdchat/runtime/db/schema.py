"""The database's schema: older data is backed up and migrated, and newer data is refused."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import psycopg
from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations import RunPython, RunSQL
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.migrations.state import ProjectState

from crowdchat.errors import InputError
from crowdchat.runtime.db.backups import backup_name, write_backup
from crowdchat.runtime.db.connecting import MIGRATION_LOCK
from crowdchat.runtime.db.locks import own_connection
from crowdchat.runtime.home import Home
from crowdchat.runtime.terminal import note


@contextmanager
def schema_held() -> Iterator[MigrationLoader]:
    """Until it ends, no other process migrates."""
    try:
        guard = own_connection()
    except psycopg.OperationalError as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"Cannot reach the database ({reason}); check DATABASE_URL.") from error
    with guard:
        guard.execute("SET lock_timeout = 0")
        guard.execute("SELECT pg_advisory_lock(%s, 0)", [MIGRATION_LOCK])
        yield MigrationLoader(connection)


def refuse_newer(loader: MigrationLoader, applied: Iterable[tuple[str, str]], what: str) -> None:
    for app, name in sorted(set(applied) - set(loader.disk_migrations)):
        if app in loader.migrated_apps or app.startswith("crowdchat"):
            raise InputError(
                f"{what} was written by a newer crowdchat (it has {app}.{name}); upgrade to open it."
            )


def is_behind(loader: MigrationLoader) -> bool:
    return not set(loader.graph.nodes) <= set(loader.applied_migrations)


def holds_work() -> bool:
    """In a schema of any age. Every study has a dataset."""
    tables = {"crowdchat_corpus_dataset", "crowdchat_evaluation_savedmodel"}
    with connection.cursor() as cursor:
        return any(
            cursor.execute(f"SELECT FROM {table} LIMIT 1").rowcount
            for table in tables.intersection(connection.introspection.table_names())
        )


def create_schema(loader: MigrationLoader) -> None:
    """Give an empty database today's tables at once, which is much quicker than replaying each migration.

    Of our migrations' SQL and Python, only steps that are not `elidable` are run, such as triggers.
    """
    order = dict.fromkeys(
        key for leaf in loader.graph.leaf_nodes() for key in loader.graph.forwards_plan(leaf)
    )
    recorder, no_models = MigrationRecorder(connection), ProjectState()
    with connection.schema_editor() as editor:
        for model in apps.get_models():
            editor.create_model(model)
        for app, name in (key for key in order if key[0].startswith("crowdchat")):
            for step in loader.disk_migrations[app, name].operations:
                if isinstance(step, RunSQL | RunPython) and not step.elidable:
                    step.database_forwards(app, editor, no_models, no_models)
        recorder.ensure_schema()
        recorder.Migration.objects.bulk_create(recorder.Migration(app=app, name=name) for app, name in order)


def bring_up_to_date(home: Home) -> None:
    with schema_held() as loader:
        refuse_newer(loader, loader.applied_migrations, "The database")
        if not is_behind(loader):
            return
        if not loader.applied_migrations:
            create_schema(loader)
            return
        if settings.CROWDCHAT_BACKUP_BEFORE_UPGRADE and holds_work():
            out = home.path / "backups" / backup_name("before-upgrade")
            note(f"Upgrading the database, after backing up to {out}")
            try:
                write_backup(home, out)
            except InputError as error:
                raise InputError(
                    f"Nothing was upgraded, since the backup failed: {str(error).partition(';')[0]}; "
                    "mend that, or set CROWDCHAT_BACKUP_BEFORE_UPGRADE=off if you have a backup of your own."
                ) from error
        call_command("migrate", verbosity=0, interactive=False)
