"""Keeping downloads and releases from holding what a review, a ruling or a withdrawal has taken out."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import Q

from crowdchat.background.console_jobs import discard_files
from crowdchat.corpus.models import Removal
from crowdchat.runtime.db.connecting import REMOVAL_LOCK
from crowdchat.runtime.db.locks import lock_until_commit
from crowdchat.studies.models import Study


def note_removal(dataset_id: int | None) -> None:
    """Record, in the caller's transaction, that something is leaving this dataset, or any if it is None.

    A release that is being written then starts again. One that is being recorded is waited for, so that a
    withdrawal can name it.
    """
    lock_until_commit(REMOVAL_LOCK, shared=True)
    Removal.objects.create(dataset_id=dataset_id)


def discard_downloads(*dataset_ids: int) -> None:
    discard_files(list(Study.objects.filter(dataset__in=dataset_ids).values_list("name", flat=True)))


def count_removals(dataset_id: int) -> int:
    return Removal.objects.filter(Q(dataset=dataset_id) | Q(dataset=None)).count()


@contextmanager
def removals_held_off() -> Iterator[None]:
    """Wait for those under way, and let none begin until this transaction ends."""
    with transaction.atomic():
        lock_until_commit(REMOVAL_LOCK)
        yield
