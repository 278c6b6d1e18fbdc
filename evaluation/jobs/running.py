"""Taking a job, doing it, and recording how it ended."""

import logging
import traceback
from contextlib import suppress

import psycopg
from django.db import InterfaceError, OperationalError, connection
from django.db.models import F
from django.utils.module_loading import import_string

from crowdchat.corpus.text import storable
from crowdchat.errors import InputError
from crowdchat.runtime.db.connecting import JOB_LOCK, libpq_keywords
from evaluation.jobs.attempt import Attempt, Stopped
from evaluation.jobs.queue import call_worker, end_job, runnable_jobs
from evaluation.models import Job
from evaluation.systems.choices import INSTALL_THE_EXTRA, MODELS_EXTRA

WORK = {
    "features": "evaluation.jobs.features.extract_features",
    "train": "evaluation.jobs.training.train_model",
    "generate": "evaluation.jobs.generation.generate_candidates",
    "search": "evaluation.jobs.searching.simulate_searches",
}
MOST_STALLS = 3
logger = logging.getLogger(__name__)


def run_job(job_id: int) -> None:
    """Safe to call twice, or while another worker has the job. The lock goes when this process does."""
    with psycopg.connect(**libpq_keywords(connection.settings_dict), autocommit=True) as holder:
        if holder.execute("SELECT pg_try_advisory_lock(%s, %s)", [JOB_LOCK, job_id]).fetchone() != (True,):
            return
        if runnable_jobs().filter(pk=job_id).exists():
            claim = {"state": Job.State.RUNNING, "attempt": F("attempt") + 1, "stalls": F("stalls") + 1}
            if Job.objects.filter(pk=job_id, state__in=Job.UNFINISHED).update(**claim):
                _try(Attempt(Job.objects.get(pk=job_id)))
    for follower in runnable_jobs().filter(after=job_id):
        call_worker(follower.pk)


def _try(attempt: Attempt) -> None:
    try:
        if attempt.job.stalls > MOST_STALLS:
            raise InputError(
                attempt.job.error
                or f"Its process was cut off {MOST_STALLS} times at the same place, "
                "most likely for want of memory; free some, or choose smaller settings."
            )
        import_string(WORK[attempt.job.kind])(attempt)
    except Stopped:
        return
    except (OperationalError, InterfaceError) as error:
        logger.warning("Job %s lost the database, and will be resumed: %s", attempt.job.pk, error)
        connection.close()
        with suppress(OperationalError):  # the cause to show, should it happen at every attempt
            attempt.row.update(error=f"The database failed: {' '.join(str(error).split())}")
    except (Exception, SystemExit) as error:  # a researcher's own system may call sys.exit
        logger.error("Job %s failed", attempt.job.pk, exc_info=error)
        end_job(attempt.row, Job.State.FAILED, storable(_cause(error))[:2000])


def _cause(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, ModuleNotFoundError) and error.name in MODELS_EXTRA:
        return INSTALL_THE_EXTRA
    frames = traceback.extract_tb(error.__traceback__)
    place = ([frame for frame in frames if "site-packages" not in frame.filename] or frames)[-1]
    return (
        f"{type(error).__name__}: {' '.join(str(error).split())} (at {place.filename}, line {place.lineno})."
    )
