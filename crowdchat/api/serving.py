"""The other end of `HomeProcess`: it opens the home, and answers calls until its caller closes it or dies."""

import os
import signal
import sys
import traceback
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection

from django.db import connection

from crowdchat.errors import CrowdchatError, InputError
from crowdchat.runtime.bootstrap import embedded_postgres, open_home
from crowdchat.runtime.failures import explained


def serve(pipe: Connection) -> None:
    with explained(), open_home():
        calls = import_module("crowdchat.api.calls")  # it needs Django to be set up
        pipe.send((None, None))
        while request := pipe.recv():
            function, arguments, keywords, folder, environment = request
            reply: tuple[object, CrowdchatError | None]
            try:
                os.chdir(folder)
                os.environ.clear()
                os.environ.update(environment)
                with explained():
                    if postgres := embedded_postgres():
                        postgres.ensure_running()
                    reply = getattr(calls, function)(*arguments, **keywords), None
            except Exception as error:
                reply = None, _ours(error)
            connection.close()  # a notebook can be idle for hours
            pipe.send(reply)


def _ours(error: Exception) -> CrowdchatError:
    if isinstance(error, InputError):
        return InputError(str(error))
    return CrowdchatError("".join(traceback.format_exception(error)))


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # the caller may have been ignoring it
    with Connection(int(sys.argv[1])) as caller, suppress(EOFError, ConnectionError, KeyboardInterrupt):
        try:
            serve(caller)
        except InputError as refusal:
            caller.send((None, _ours(refusal)))
