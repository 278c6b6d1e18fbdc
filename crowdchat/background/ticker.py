"""Twice a second, runs every app's sweeps and a third of the slow ones. Several tickers are harmless."""

import logging
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import count

from django.db import connection
from kombu.exceptions import OperationalError as BrokerError

from crowdchat.runtime.clock import SLOW_SWEEPS, SWEEPS, Sweep, begin_tick
from crowdchat.runtime.failures import may_be_retried
from crowdchat.runtime.processes import process_health
from crowdchat.runtime.tasks import take_pulse

TICK_SECONDS = 0.5
logger = logging.getLogger(__name__)


def run_sweeps(sweeps: Iterable[Sweep]) -> None:
    if (tick := begin_tick()) is None:
        return
    for sweep in sweeps:
        try:
            sweep(tick)
        except BrokerError as error:  # the row is the job, so a later tick sends it again
            logger.warning("The sweep %s cannot reach the broker: %s", sweep.__name__, error)
        except Exception as error:  # one faulty sweep must not stop the others
            if may_be_retried(error):
                raise
            process_health.counters["sweep_failures_total"] += 1
            logger.exception("The sweep %s failed", sweep.__name__)


def _report() -> None:
    process_health.record_pulse(process_health.TICKER)
    with suppress(BrokerError):  # the missing pulse says so
        take_pulse.apply_async(expires=process_health.ALIVE_FOR.total_seconds(), retry=False)


def run_ticker() -> None:
    for tick in count():
        try:
            run_sweeps([*SWEEPS, *list(SLOW_SWEEPS)[tick % 3 :: 3]])
            if tick % round(process_health.SECONDS / TICK_SECONDS) == 0:
                _report()
        except Exception as error:
            if not may_be_retried(error):
                raise
            logger.warning("The ticker cannot use the database: %s", error)
        finally:
            connection.close()
        time.sleep(TICK_SECONDS)
