"""Commands in forks of a process that has imported the libraries, which is most of a short command's time."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(
    [
        *(__name__, "crowdchat.cli", "crowdchat.runtime.db.postgres", "psycopg_pool", "pgmq", "environ"),
        *("django.db.migrations.executor", "django.db.backends.postgresql.base", "django.views.generic"),
        *("django.core.management.base", "django.contrib.postgres.search", "django.template.defaulttags"),
        *("celery.app.base", "celery.app.amqp", "httpx", "bs4", "markdown_it", "pillow_heif", "numpy"),
        *("boto3", "sacrebleu", "scipy.stats", "matplotlib.figure"),
    ]
)


def _be_the_command(arguments, folder, cwd, variables):
    from crowdchat.cli import main

    for descriptor, mode in enumerate((os.O_RDONLY, os.O_WRONLY, os.O_WRONLY)):
        os.dup2(os.open(Path(folder, str(descriptor)), mode), descriptor)
    sys.stdin = os.fdopen(0)
    os.environ.clear()
    os.environ.update(variables)
    os.chdir(cwd or ".")
    main(arguments, prog_name="crowdchat")


def run_forked(arguments, cwd, answer, variables, timeout):
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, str(descriptor)) for descriptor in range(3)]
        for stream, text in zip(streams, (answer, "", ""), strict=True):
            stream.write_text(text)
        process = _forks.Process(target=_be_the_command, args=(arguments, folder, cwd, variables))
        process.start()
        process.join(timeout)
        if process.is_alive():
            process.kill()
            raise subprocess.TimeoutExpired(arguments, timeout)
        return subprocess.CompletedProcess(arguments, process.exitcode, *map(Path.read_text, streams[1:]))
