"""The doctor's round. It opens the home without migrating, and goes as far as it can."""

import os
from collections.abc import Iterator

from crowdchat.errors import InputError
from crowdchat.ops.findings import PROBLEM, WARNING, Finding
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.home import Home
from crowdchat.runtime.processes.site import check_public_url


def examine() -> Iterator[Finding]:
    folder = Home.from_environment().path
    if not (folder.exists() or os.environ.get("DATABASE_URL")):
        nearest = next(each for each in folder.parents if each.exists())
        if nearest.is_dir() and os.access(nearest, os.W_OK):
            state, text = WARNING, "does not exist yet; if you have studies, set CROWDCHAT_HOME"
        else:
            state, text = PROBLEM, "cannot be made; set CROWDCHAT_HOME to a writable folder"
        yield Finding("home", state, f"{folder} {text}.")
        return
    try:
        if url := os.environ.get("CROWDCHAT_PUBLIC_URL"):
            check_public_url(url)
        with open_home(migrate=False):
            from crowdchat.ops.checks import run_checks  # noqa: PLC0415 (Django is set up only now)

            yield from (Finding(subject, *said) for subject, said in run_checks())
    except InputError as error:
        yield Finding("set-up", PROBLEM, str(error))
