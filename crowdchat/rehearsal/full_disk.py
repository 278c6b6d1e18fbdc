"""A full disk for a throwaway database, which needs no privilege and takes no room.

On a full disk PostgreSQL refuses a new row with SQLSTATE 53100, and still reads rows and changes them in
place. A trigger on every table, the broker's too, has it do exactly that.
"""

from psycopg import sql

from crowdchat.runtime.db.locks import own_connection

_INSTALL = """
    CREATE SCHEMA full_disk;
    CREATE TABLE full_disk.period AS SELECT '-infinity'::timestamptz AS ends_at;
    CREATE FUNCTION full_disk.refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF clock_timestamp() < (SELECT ends_at FROM full_disk.period) THEN
            RAISE disk_full USING MESSAGE = 'could not extend file: No space left on device';
        END IF;
        RETURN NULL;
    END $$
"""
_TABLES = "SELECT schemaname, tablename FROM pg_tables WHERE schemaname IN ('public', 'pgmq')"
_WATCH = sql.SQL(
    "CREATE TRIGGER full_disk AFTER INSERT ON {} FOR EACH ROW EXECUTE FUNCTION full_disk.refuse()"
)


def install() -> None:
    with own_connection() as database:
        database.execute(_INSTALL)
        for table in database.execute(_TABLES).fetchall():
            database.execute(_WATCH.format(sql.Identifier(*table)))


def fill(seconds: float) -> None:
    """Refuse new rows for so long, through any crash of PostgreSQL. 0 makes room again."""
    with own_connection() as database:
        database.execute("UPDATE full_disk.period SET ends_at = now() + make_interval(secs => %s)", [seconds])
