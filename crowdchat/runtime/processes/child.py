"""The entry point of each process that `serve` or its ticker starts."""

import os
import signal
import sys
import threading
from importlib import import_module

from crowdchat.errors import InputError
from crowdchat.runtime.bootstrap import configure
from crowdchat.runtime.failures import explained


def _follow_parent(is_released: threading.Event) -> None:
    # Standard input is a pipe from the parent. It closes even when that is killed outright.
    while os.read(0, 1):
        is_released.set()
    os.killpg(0, signal.SIGKILL)


def main(role: str, *arguments: str) -> None:
    is_released = threading.Event()
    threading.Thread(target=_follow_parent, args=[is_released], daemon=True).start()
    configure()
    module = import_module(f"{__package__}.roles.{role}")
    is_released.wait()
    module.main(*arguments)


if __name__ == "__main__":
    try:
        with explained():
            main(*sys.argv[1:])
    except InputError as error:
        sys.exit(str(error))
