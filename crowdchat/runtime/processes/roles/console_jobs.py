import os
from contextlib import suppress
from pathlib import Path

from crowdchat.background.console_jobs import CONSOLE_JOBS, run_console_jobs
from crowdchat.runtime.processes.starting import NICENESS


def main() -> None:
    list(CONSOLE_JOBS)  # imported first, or on a busy machine a short job would spend a minute starting
    os.nice(NICENESS)
    with suppress(OSError):  # Linux may share the processor out by session first, and this has its own
        Path("/proc/self/autogroup").write_text(str(NICENESS), encoding="ascii")
    run_console_jobs()
