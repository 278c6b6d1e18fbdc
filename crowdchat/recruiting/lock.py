"""One process at a time deals with a study's marketplace. A killed one gives the lock up at once."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import Error, connection

from crowdchat.errors import InputError
from crowdchat.recruiting.models import Recruitment
from crowdchat.runtime.db.connecting import MARKETPLACE_LOCK

WAIT_SECONDS = 180


@contextmanager
def holding_if_free(study_id: int) -> Iterator[Recruitment | None]:
    if not _ask("pg_try_advisory_lock", study_id):
        yield None
        return
    try:
        yield Recruitment.objects.select_related("study").get(pk=study_id)
    finally:
        with suppress(Error):
            _ask("pg_advisory_unlock", study_id)


@contextmanager
def holding(study_id: int) -> Iterator[Recruitment]:
    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline:
        with holding_if_free(study_id) as recruitment:
            if recruitment:
                yield recruitment
                return
        time.sleep(0.05)
    raise InputError("Another crowdchat process is dealing with this study's marketplace; try again later.")


def _ask(function: str, study_id: int) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s, %s)", [MARKETPLACE_LOCK, study_id])
        return bool(cursor.fetchone()[0])
