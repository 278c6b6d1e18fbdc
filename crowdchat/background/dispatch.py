"""Handing the ticker's slow work to Celery. The row is the job, and its `called_at` spaces the messages."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from crowdchat.runtime.clock import Tick

CALL_AGAIN_AFTER = timedelta(seconds=5)


def claim_call(row: QuerySet[Any], tick: Tick) -> bool:
    """A row that is locked is being worked on, and waiting for it would hold up every deadline."""
    with transaction.atomic():
        free = list(row.select_for_update(no_key=True, skip_locked=True).values_list("pk", flat=True))
        return bool(row.filter(pk__in=free).update(called_at=tick.now))
