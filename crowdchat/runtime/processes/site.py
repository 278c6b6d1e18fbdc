"""Opening the site. The address decides some of Django's settings, so this comes before they are read."""

import os
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from urllib.parse import urlsplit

from crowdchat.errors import InputError
from crowdchat.runtime.bootstrap import configure, open_home
from crowdchat.runtime.home import LOCAL, Home
from crowdchat.runtime.processes.supervisor import Supervisor, listen


@contextmanager
def open_site(
    host: str, port: int, public_url: str | None, web_processes: int = 1
) -> Iterator[tuple[Home, Supervisor]]:
    """Take the port, then open the home. Ctrl-C inside ends it quietly."""
    if public_url:
        check_public_url(public_url)
        os.environ["CROWDCHAT_PUBLIC_URL"] = public_url
    with suppress(KeyboardInterrupt), listen(host, port) as listener:
        address, port = listener.getsockname()
        if not address.startswith("127.") and not public_url:
            os.environ.setdefault("CROWDCHAT_ALLOWED_HOSTS", "*")  # we cannot know this machine's names
        os.environ["CROWDCHAT_ALLOWED_HOSTS"] = f"{os.environ.get('CROWDCHAT_ALLOWED_HOSTS', '')},{address}"
        home, shown = configure(), socket.gethostname() if address == "0.0.0.0" else host
        home.remember_address(public_url.rstrip("/") if public_url else f"http://{shown}:{port}")
        home.remember_address(f"http://{'127.0.0.1' if address == '0.0.0.0' else address}:{port}", LOCAL)
        with closing(Supervisor(listener, web_processes)) as supervisor, open_home():
            yield home, supervisor


def check_public_url(url: str) -> None:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and url.rstrip("/").endswith(parts.netloc):
            return
    raise InputError(
        f'The public URL "{url}" must be a site\'s address with no path, like https://chat.example.org.'
    )
