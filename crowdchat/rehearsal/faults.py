"""The faults that `rehearse --faults` does to our own processes. The emulators and the bots do the rest."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psycopg
from kombu.exceptions import OperationalError as BrokerError

from crowdchat.marketplaces.emulators.faults import USUAL_RATES, Faults
from crowdchat.marketplaces.emulators.server import Emulator
from crowdchat.recruiting.tasks import sync_study
from crowdchat.rehearsal import full_disk
from crowdchat.rehearsal.bot_log import BotLog
from crowdchat.rehearsal.bots import TURN_FAULT_RATES
from crowdchat.rehearsal.entry_routes import WORKER_FAULT_RATES
from crowdchat.runtime.clock import LISTENERS
from crowdchat.runtime.db.locks import own_connection
from crowdchat.runtime.processes.supervisor import Child, Supervisor

KILLED, DOUBLED = "killed_celery_worker", "doubled_task"
LOST_LISTENER, KILLED_TICKER, KILLED_WEB = "lost_listener", "killed_ticker", "killed_web_process"
CRASHED_POSTGRES, LONG_OUTAGE, FULL_DISK = "crashed_postgresql", "long_outage", "full_disk"
# After each acknowledged turn.
PROCESS_FAULT_RATES = {
    LOST_LISTENER: 0.002,
    KILLED_TICKER: 0.001,
    KILLED_WEB: 0.002,
    CRASHED_POSTGRES: 0.001,
    LONG_OUTAGE: 0.0003,
    FULL_DISK: 0.0003,
}
RATES = (
    USUAL_RATES | WORKER_FAULT_RATES | TURN_FAULT_RATES | PROCESS_FAULT_RATES | {KILLED: 0.005, DOUBLED: 0.5}
)
WEB_PROCESSES = 2
# Short, so that a long outage would run every one of them out if it were charged to workers.
TIMERS = {"ready_seconds": 40, "pick_seconds": 40, "turn_seconds": 25, "reconnect_seconds": 15}
LONG_OUTAGE_SECONDS = 45
FULL_DISK_SECONDS = 28  # longer than a turn
STEP_SECONDS = 0.25


class Saboteur:
    def __init__(self, faults: Faults, server: Supervisor, emulator: Emulator | None, study_id: int) -> None:
        self.faults, self.server, self.emulator, self.study_id = faults, server, emulator, study_id
        self.pending = ""  # a fault whose victim was already down
        self.no_restart_until = 0.0
        self.is_over = threading.Event()
        self._strikes: dict[str, Callable[[], bool]] = {
            LOST_LISTENER: self._cut_a_listener,
            KILLED_TICKER: lambda: self._kill("ticker"),
            KILLED_WEB: lambda: self._kill("web", most=1),
            CRASHED_POSTGRES: lambda: bool(server.postgres and server.postgres.crash()),
            LONG_OUTAGE: self._take_the_site_down,
            FULL_DISK: self._fill_the_disk,
        }

    def after_a_turn(self) -> None:
        if kind := self.pending or self.faults.draw("processes", tuple(PROCESS_FAULT_RATES)):
            self.pending = "" if self._strikes[kind]() else kind

    def maybe_kill_celery(self) -> None:
        if self.faults.draw("killing", (KILLED,)) and not self._kill("celery"):
            self.faults.counts[KILLED] -= 1

    def watch(self) -> None:
        while not self.is_over.wait(STEP_SECONDS):
            if time.monotonic() > self.no_restart_until:
                self.server.restart_the_dead()
            if self.emulator is None:
                self.maybe_kill_celery()
            elif self.emulator.books.places and self.faults.draw("doubling", (DOUBLED,)):
                with suppress(BrokerError, psycopg.Error):
                    sync_study.apply_async([self.study_id], retry=False)

    def _kill(self, role: str, most: int | None = None) -> bool:
        """The one that has lived longest first, since that has the most sockets."""
        living = [each for each in self.server.children if each.role == role and each.process.poll() is None]
        for child in sorted(living, key=lambda child: child.started_at)[:most]:
            child.process.kill()
        return bool(living)

    def _take_the_site_down(self) -> bool:
        self.no_restart_until = time.monotonic() + LONG_OUTAGE_SECONDS
        return self._kill("web")

    def _fill_the_disk(self) -> bool:
        with suppress(psycopg.Error):
            full_disk.fill(FULL_DISK_SECONDS)
            return True
        return False

    def _cut_a_listener(self) -> bool:
        with suppress(psycopg.Error), own_connection() as database:
            return bool(
                database.execute(f"SELECT pg_terminate_backend(pid) FROM {LISTENERS} LIMIT 1").rowcount
            )
        return False


@contextmanager
def injecting(
    faults: Faults, server: Supervisor, emulator: Emulator | None, log: BotLog, study_id: int
) -> Iterator[None]:
    saboteur = Saboteur(faults, server, emulator, study_id)
    full_disk.install()
    _plan_one_of_each(faults)
    log.after_a_turn = saboteur.after_a_turn
    if emulator:
        server.children.append(Child("celery"))  # so that a doubled task can run beside its twin
        # The worst moment: money has moved, and the worker has not heard.
        emulator.before_replying_to_a_payment = saboteur.maybe_kill_celery
    thread = threading.Thread(target=saboteur.watch)
    thread.start()
    try:
        yield
    finally:
        saboteur.is_over.set()
        thread.join()
        if saboteur.pending:
            faults.counts[saboteur.pending] -= 1


def _plan_one_of_each(faults: Faults) -> None:
    """Within the first thirty turns, so that even a short run meets all but the long outage."""
    faults.plan("killing", "", KILLED)
    for kind in TURN_FAULT_RATES:
        faults.plan("speaking", "", "", kind)
    for kind in (FULL_DISK, LOST_LISTENER, KILLED_TICKER, KILLED_WEB, CRASHED_POSTGRES):
        faults.plan("processes", *[""] * 5, kind)
