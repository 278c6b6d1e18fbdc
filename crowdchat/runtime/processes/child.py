"""The entry point of each process that `serve` or its ticker starts."""

import os
import signal
import sys
import threading
from importlib import import_module

from crowdchat.errors import InputError
from crowdchat.runtime.bootstrap import configure
from crowdchat.runtime.failures import explained


def _die_with_parent() -> None:
    # Standard input is a pipe from the parent. It closes even when that is killed outright.
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)


def main(role: str, *arguments: str) -> None:
    threading.Thread(target=_die_with_parent, daemon=True).start()
    configure()
    import_module(f"{__package__}.roles.{role}").main(*arguments)


if __name__ == "__main__":
    try:
        with explained():
            main(*sys.argv[1:])
    except InputError as error:
        sys.exit(str(error))
