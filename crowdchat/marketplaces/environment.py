"""Credentials and endpoints. They come from the environment alone, so no study file can redirect them."""

import os
import re
from urllib.parse import urlsplit

from crowdchat.marketplaces.errors import NoAccess


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")


def read_secret(name: str) -> str:
    secret = os.environ.get(name, "").strip()
    if not secret:
        raise NoAccess(
            f"{name} is not set; set it in the environment of every crowdchat command and of `serve`"
        )
    if not re.fullmatch("[!-~]+", secret):
        raise NoAccess(f"{name} holds spaces or other stray characters; copy it again")
    return secret


def read_address(name: str) -> str:
    """Empty if it is not set."""
    url = os.environ.get(name, "").strip().rstrip("/")
    is_plain = re.fullmatch(r"https?://([\w.-]+|\[::1\])(:\d{1,5})?", url)
    if url and not (is_plain and (url.startswith("https:") or is_loopback(url))):
        raise NoAccess(f"{name} must be https://HOST with no path, or http://localhost:PORT; correct it")
    return url
