from collections.abc import Iterable
from typing import TypeVar

from django.db import connection, transaction

Row = TypeVar("Row")


@transaction.atomic
def by_index(rows: Iterable[Row]) -> list[Row]:
    """Run an unordered query where PostgreSQL, expecting early matches, would read the whole table."""
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_seqscan = off")
        found = list(rows)
        cursor.execute("RESET enable_seqscan")
    return found
