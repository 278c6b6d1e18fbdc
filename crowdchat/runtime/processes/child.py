"""The entry point of each process that `serve` supervises."""

import asyncio
import gc
import os
import resource
import signal
import sys
import threading
import warnings
from contextlib import suppress
from pathlib import Path

from crowdchat.errors import InputError
from crowdchat.runtime.failures import explained

ON_DEMAND = "on-demand"  # begins the name of a worker that ends when it has nothing left to do
REPLIES_AT_ONCE = 256  # threads, made as they are needed, that mostly wait
MOST_SOCKETS = 65_536
NICENESS = 10  # a tenth of a busy core; at 19, a training job would all but stop an errand


def _die_with_supervisor() -> None:
    # Standard input is a pipe from the supervisor. It closes even when that is killed outright.
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)


def _run_web(descriptor: str) -> None:
    import uvloop

    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())  # daphne makes its loop as it is imported
    from channels.routing import get_default_application
    from daphne.server import twisted_loop
    from django.urls import reverse

    from crowdchat.runtime.web.hub import hub
    from crowdchat.runtime.web.server import WebServer

    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with suppress(ValueError):  # the usual 1,024 would be the most workers connected
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, MOST_SOCKETS), most_files))
    server = WebServer(get_default_application(), descriptor)
    reverse("healthz")  # loads every page's code
    gc.freeze()  # which a full collection would otherwise walk, while every socket waits
    twisted_loop.call_soon(hub.start)
    server.run()


def _run_ticker() -> None:
    from crowdchat.background.ticker import run_ticker

    run_ticker()


def _run_celery(*more: str, pool: str = "solo") -> None:
    from celery import current_app, signals

    @signals.worker_ready.connect(weak=False)  # type: ignore[untyped-decorator]
    def hush(**_: object) -> None:
        """Celery turns this warning on as it starts, and repeats it at each lost connection."""
        warnings.filterwarnings("ignore", r"\s*In Celery 5.1 we introduced")

    os.environ["CELERY_SKIP_CHECKS"] = "1"  # Django's checks would load every page
    warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")
    options = [f"--pool={pool}", "--without-gossip", "--without-mingle", "--without-heartbeat"]
    current_app.start(["--quiet", "worker", *options, *more])


def run_job_worker(*, until_idle: bool) -> None:
    from django.conf import settings

    name = ON_DEMAND if until_idle else "jobs"
    _run_celery(
        f"--queues={settings.CROWDCHAT_JOB_QUEUE}", f"--hostname={name}@%h", "--prefetch-multiplier=1"
    )


def run_partner_worker(*, until_idle: bool) -> None:
    from django.conf import settings

    name = ON_DEMAND if until_idle else "partners"
    queue = f"--queues={settings.CROWDCHAT_PARTNER_QUEUE}"
    _run_celery(queue, f"--hostname={name}@%h", f"--concurrency={REPLIES_AT_ONCE}", pool="threads")


def _give_way() -> None:
    os.nice(NICENESS)
    with suppress(OSError):  # Linux may share the processor out by session first, and this has its own
        Path("/proc/self/autogroup").write_text(str(NICENESS), encoding="ascii")


def _run_errands() -> None:
    from crowdchat.background.console_jobs import run_errands

    _give_way()  # only now, or on a busy machine a short errand would spend a minute starting
    run_errands()


def main(role: str, *arguments: str) -> None:
    from crowdchat.runtime.bootstrap import configure

    threading.Thread(target=_die_with_supervisor, daemon=True).start()
    configure()
    if role == "web":
        _run_web(*arguments)
    elif role == "ticker":
        _run_ticker()
    elif role == "errands":
        _run_errands()
    elif role == "jobs":
        run_job_worker(until_idle=True)
    elif role == "partners":
        run_partner_worker(until_idle=True)
    else:
        _run_celery()


if __name__ == "__main__":
    try:
        with explained():
            main(*sys.argv[1:])
    except InputError as error:
        sys.exit(str(error))
