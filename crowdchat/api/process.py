"""The process in which an open home's actions run.

Django has one set of settings for each process, and refuses to use a database inside a running event loop.
In a process of its own, a home works in Jupyter, beside another home, and beside the caller's Django project.
"""

import os
import signal
import subprocess
import sys
import threading
import weakref
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

from crowdchat.errors import CrowdchatError


class HomeProcess:
    """The caller's end. It starts the process again if a call was interrupted, or if it died."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock, self._is_closed = path, threading.Lock(), False
        self._start()

    def call(self, function: str, *arguments: Any, **keywords: Any) -> Any:
        """Run a function of `crowdchat.api.calls`, in the caller's present folder and environment."""
        with self._lock:
            if self._is_closed:
                raise CrowdchatError(f"The home {self._path} has been closed; open it again with Home().")
            if self._process.poll() is not None:
                self._stop()
                self._start()
            return self._exchange((function, arguments, keywords, Path.cwd(), self._environment()))

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._stop()

    def _environment(self) -> dict[str, str]:
        return {
            **os.environ,
            "CROWDCHAT_HOME": str(self._path),
            "DJANGO_SETTINGS_MODULE": "crowdchat.settings",
        }

    def _start(self) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "crowdchat.api.serving", str(theirs.fileno())],
                env=self._environment(),
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C between calls is not meant for it
            )
        self._stop = weakref.finalize(self, _stop, self._pipe, self._process, os.getpid())
        try:
            self._exchange(None)
        except CrowdchatError:
            self._stop()
            raise

    def _exchange(self, request: object) -> Any:
        try:
            if request:
                self._pipe.send(request)
            result, error = self._pipe.recv()
        except (EOFError, OSError):
            self._stop()
            raise CrowdchatError(
                f"The process that holds {self._path} ended with status {self._process.returncode}; "
                "see what was done before you try again."
            ) from None
        except KeyboardInterrupt:
            self._process.send_signal(signal.SIGINT)  # the action unwinds as a command would
            self._stop()
            raise
        if error:
            raise error
        return result


def _stop(pipe: Connection, process: subprocess.Popen[bytes], owner: int) -> None:
    """Wait for the process to stop the embedded database, unless something else is using that."""
    if os.getpid() == owner and process.poll() is None:
        # Closing is not enough, since the caller's forks hold the pipe too.
        with suppress(OSError):
            pipe.send(None)
    pipe.close()
    process.wait()
