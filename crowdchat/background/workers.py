"""Celery workers: the general one, and those of the two queues that load models."""

import os
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from celery.signals import worker_ready

from crowdchat.celery import app

ON_DEMAND = "on-demand"  # begins the name of a worker that ends when it has nothing left to do


@dataclass(frozen=True)
class Queue:
    name: str
    worker_name: str
    options: tuple[str, ...]

    def run_worker(self, *, until_idle: bool) -> None:
        """Be this queue's worker, until the process is told to stop or, with `until_idle`, has no work."""
        name = ON_DEMAND if until_idle else self.worker_name
        run_celery_worker(f"--queues={self.name}", f"--hostname={name}@%h", *self.options)

    def run_in_each_worker(self, loop: Callable[[bool], None]) -> None:
        """Have each worker of this queue call `loop(until_idle)` in a thread of its own."""

        def start(sender: Any, **details: Any) -> None:
            if self.name in sender.app.amqp.queues.consume_from:
                threading.Thread(
                    target=loop, args=[sender.hostname.startswith(ON_DEMAND)], daemon=True
                ).start()

        worker_ready.connect(start, weak=False)


JOB_QUEUE = Queue("crowdchat_models", "jobs", ("--pool=solo", "--prefetch-multiplier=1"))
# Its threads are made as they are needed, and mostly wait.
PARTNER_QUEUE = Queue("crowdchat_partners", "partners", ("--pool=threads", "--concurrency=256"))


def run_celery_worker(*options: str) -> None:
    @worker_ready.connect(weak=False)  # type: ignore[untyped-decorator]
    def hush(**_: object) -> None:
        """Celery turns this warning on as it starts, and repeats it at each lost connection."""
        warnings.filterwarnings("ignore", r"\s*In Celery 5.1 we introduced")

    os.environ["CELERY_SKIP_CHECKS"] = "1"  # Django's checks would load every page
    warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")
    app.start(["--quiet", "worker", "--without-gossip", "--without-mingle", "--without-heartbeat", *options])
