import threading
from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from crowdchat.errors import Refusal


def together(*calls):
    """Each call is (function, *arguments). Returns their results, with a refusal's code for a refusal."""
    start = threading.Barrier(len(calls))

    def run(call):
        start.wait()
        try:
            return call[0](*call[1:])
        except Refusal as refusal:
            return refusal.code
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as threads:
        return list(threads.map(run, calls))
