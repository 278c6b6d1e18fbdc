"""The faults that `rehearse --faults` does to our own processes. The emulators and the bots do the rest."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from crowdchat.marketplaces.emulators.faults import USUAL_RATES, Faults
from crowdchat.marketplaces.emulators.server import Emulator
from crowdchat.recruiting.tasks import tend_study
from crowdchat.rehearsal.doors import WORKER_FAULT_RATES
from crowdchat.runtime.supervisor import Child, Supervisor

KILLED, DOUBLED = "killed_celery_worker", "doubled_task"
RATES = USUAL_RATES | WORKER_FAULT_RATES | {KILLED: 0.005, DOUBLED: 0.5}
STEP_SECONDS = 0.25


@contextmanager
def injecting(faults: Faults, server: Supervisor, emulator: Emulator | None, study_id: int) -> Iterator[None]:
    """Celery workers are killed at the worst moment: when money has moved and they have not heard."""
    workers = [child for child in server.children if child.role == "celery"]
    is_over = threading.Event()

    def maybe_kill() -> None:
        if faults.draw("killing", (KILLED,)):
            for worker in workers:
                worker.process.kill()

    def meddle() -> None:
        while not is_over.wait(STEP_SECONDS):
            for worker in workers:
                worker.restart_if_dead()
            if emulator is None:
                maybe_kill()
            elif emulator.books.places and faults.draw("doubling", (DOUBLED,)):
                tend_study.apply_async([study_id], retry=False)

    faults.plan("killing", "", KILLED)  # so that even a short run has one
    if emulator:
        workers.append(Child("celery"))  # so that a doubled task can run beside its twin
        server.children.append(workers[-1])
        emulator.before_replying_to_a_payment = maybe_kill
    thread = threading.Thread(target=meddle)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()
