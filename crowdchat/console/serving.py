"""Running the site: what `serve` and `demo` share."""

import os
import socket
import sys
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import click

from crowdchat.errors import InputError
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.home import LOCAL, Home
from crowdchat.runtime.terminal import note


@contextmanager
def open_site(host: str, port: int, public_url: str | None) -> Iterator[tuple[Home, socket.socket]]:
    """Take the port, then open the home. Ctrl-C inside ends it quietly."""
    from crowdchat.runtime.processes.supervisor import listen

    if public_url:
        check_public_url(public_url)
        os.environ["CROWDCHAT_PUBLIC_URL"] = public_url
    with suppress(KeyboardInterrupt), listen(host, port) as listener:
        address, port = listener.getsockname()
        if not address.startswith("127.") and not public_url:
            os.environ.setdefault("CROWDCHAT_ALLOWED_HOSTS", "*")  # we cannot know this machine's names
        os.environ["CROWDCHAT_ALLOWED_HOSTS"] = f"{os.environ.get('CROWDCHAT_ALLOWED_HOSTS', '')},{address}"
        with open_home() as home:
            shown = socket.gethostname() if address == "0.0.0.0" else host
            home.remember_address(public_url.rstrip("/") if public_url else f"http://{shown}:{port}")
            home.remember_address(f"http://{'127.0.0.1' if address == '0.0.0.0' else address}:{port}", LOCAL)
            yield home, listener


def run_site(home: Home, listener: socket.socket, *, web_processes: int = 1, only: str | None = None) -> None:
    """Serve until interrupted. `only` names a demo: just its link is printed, and the console opens."""
    from django.urls import reverse

    from crowdchat.console.accounts import FIRST_USER, PASSWORD_FILE, create_first_account, sign_in_path
    from crowdchat.runtime.processes.supervisor import supervise
    from crowdchat.studies.links import join_url, site_url
    from crowdchat.studies.models import Study
    from crowdchat.studies.stages import worker_stages_of

    create_first_account(home)
    with supervise(listener, web_processes) as supervisor:
        studies = Study.objects.filter(name=only) if only else Study.objects.filter(state=Study.State.OPEN)
        for study in studies.order_by("-pk"):
            recruit = study.version.settings.recruit
            if recruit.admits_single_use_links:
                note(f'"{study.name}" is open to the links that `crowdchat study links` writes.')
            elif recruit.chosen.has_api:
                note(f'"{study.name}" is open, and its workers come from {recruit.marketplace}.')
            elif worker_stages_of(study.version):
                click.echo(f"Join: {join_url(study)}")
        click.echo(f"Console: {site_url()}{reverse('console:studies')}")
        if not studies:
            note("No study is open yet. `crowdchat study launch NAME` opens one, and prints its link.")
        if only and (path := sign_in_path()):
            note(f"This link opens the console signed in, once: {site_url()}{path}")
            if sys.stdout.isatty() and (
                sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
            ):
                webbrowser.open(supervisor.local_url + path)
        if (home.path / PASSWORD_FILE).exists():
            note(f'Sign in to the console as "{FIRST_USER}"; the password is in {home.path / PASSWORD_FILE}')
        note("Ctrl-C stops the server.")
        try:
            supervisor.watch()
        finally:
            note("Stopping.")
            _warn_of_listings()


def _warn_of_listings() -> None:
    from django.db import Error

    from crowdchat.recruiting.queries import studies_on_offer

    with suppress(Error):
        for name in studies_on_offer():
            note(
                f'"{name}" is still listed; unless you start again soon, run `crowdchat study pause {name}`.'
            )


def check_public_url(url: str) -> None:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and url.rstrip("/").endswith(parts.netloc):
            return
    raise InputError(
        f'The public URL "{url}" must be a site\'s address with no path, like https://chat.example.org.'
    )
