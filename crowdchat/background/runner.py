"""Running a job of any queue.

The row is the job, and running it means holding its advisory lock, so a killed process's job is free at once.
"""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

from django.db import Error, connection, transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now

from crowdchat.errors import InputError
from crowdchat.runtime.db.locks import own_connection
from crowdchat.runtime.failures import explain, may_be_retried
from crowdchat.runtime.models import BackgroundJob

PROGRESS_SECONDS = 0.5
State = BackgroundJob.State
AnyJob = TypeVar("AnyJob", bound=BackgroundJob)
Context = TypeVar("Context", bound="JobContext[Any]")
logger = logging.getLogger(__name__)


class Stopped(BaseException):
    """The job was cancelled or taken over, or this process is shutting down. No job's work catches it."""


class JobContext(Generic[AnyJob]):
    """One attempt at a job. Each write raises Stopped if the job is no longer this attempt's."""

    def __init__(self, job: AnyJob) -> None:
        self.job = job
        self.row = type(job)._default_manager.filter(pk=job.pk, attempt=job.attempt, state=State.RUNNING)
        self._shown_step, self._shown_at = "", 0.0

    def run(self, work: Callable[[Self], None]) -> None:
        """Do the work, which ends by storing its result inside `finishing`."""
        work(self)

    def progress(self, step: str, done: int, total: int) -> None:
        """Record how far the step has come. Calls that come too close together are dropped."""
        if step != self._shown_step or done == total or time.monotonic() - self._shown_at > PROGRESS_SECONDS:
            self.update(step=step, done=done, total=total)
            self._shown_step, self._shown_at = step, time.monotonic()

    def update(self, **changes: Any) -> None:
        """Change fields of the job's row."""
        if not self.row.update(**changes):
            raise Stopped

    @contextmanager
    def storing(self, **changes: Any) -> Iterator[None]:
        """Open a transaction for results, which also resets the count toward the limit on crashes."""
        with transaction.atomic():
            self.update(stalls=0, error="", **changes)
            yield

    @contextmanager
    def finishing(self, **changes: Any) -> Iterator[None]:
        """Open the transaction that marks the job done."""
        with self.storing(state=State.DONE, done=F("total"), ended_at=Now(), **changes):
            yield

    def fail(self, cause: str) -> None:
        """End the job as failed, with a sentence for the researcher."""
        self.row.update(state=State.FAILED, error=cause, ended_at=Now())

    def describe_fault(self, error: BaseException) -> str:
        """Return what the researcher is told of an error that nothing expected."""
        return "It met a fault, which the server's log has."


@dataclass(frozen=True)
class JobKind(Generic[Context]):
    name: str  # stored in the row's `kind`
    work: Callable[[Context], None]


def run_if_free(
    due: QuerySet[AnyJob], pk: int, context_of: Callable[[AnyJob], Context], kinds: Iterable[JobKind[Context]]
) -> bool:
    """Make one attempt at the job, if it is among `due` and no other process has it.

    Returns False if there was no attempt, or if the database cut it off.
    """
    with own_connection() as holder:
        if holder.execute("SELECT pg_try_advisory_lock(%s, %s)", [due.model.LOCK, pk]).fetchone() != (True,):
            return False
        row = due.model._default_manager.filter(pk=pk)
        claim = {"state": State.RUNNING, "attempt": F("attempt") + 1, "stalls": F("stalls") + 1}
        if due.filter(pk=pk).exists() and row.filter(state__in=BackgroundJob.UNFINISHED).update(**claim):
            return _attempt(context_of(row.get()), kinds)
    return False


def _attempt(context: Context, kinds: Iterable[JobKind[Context]]) -> bool:
    job = context.job
    try:
        if job.stalls > job.MOST_STALLS:
            raise InputError(
                job.error
                or f"Its process was cut off {job.MOST_STALLS} times at the same place, "
                "most likely for want of memory; free some, or choose smaller settings."
            )
        context.run({kind.name: kind.work for kind in kinds}[job.kind])
    except Stopped:
        pass
    except InputError as error:
        context.fail(str(error))
    except (Exception, SystemExit) as error:  # a researcher's own system may call sys.exit
        if may_be_retried(error):
            logger.warning("%s lost the database, and will be resumed: %s", job, error)
            connection.close()
            with suppress(Error):  # the cause to show, should it happen at every attempt
                context.row.update(error=f"The database failed: {' '.join(str(error).split())}")
            return False
        logger.error("%s failed", job, exc_info=error)
        context.fail(explain(error) or context.describe_fault(error))
    return True
