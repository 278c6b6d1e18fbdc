"""Fetching an image's URL, without letting a table reach into a private network."""

import ipaddress
import socket
import time

import httpx

from crowdchat.corpus.images.decode import UnusableImage
from crowdchat.corpus.text import MEGABYTE

MAX_IMAGE_BYTES = 200 * MEGABYTE
TOO_LARGE = f"it is larger than {MAX_IMAGE_BYTES // MEGABYTE} MB"
SILENCE_SECONDS = 20
DOWNLOAD_SECONDS = 180
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(ip.packed[-4:]) if ip in _NAT64 else None
        ip = ip.ipv4_mapped or ip.sixtofour or translated or ip
    return ip.is_global and not ip.is_multicast


class _PublicOnlyTransport(httpx.HTTPTransport):
    """Connects to the very address that it checked, at every redirect."""

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        host = request.url.raw_host.decode()
        found = sorted(socket.getaddrinfo(host, None, type=socket.SOCK_STREAM))  # IPv4 first
        addresses = [str(entry[4][0]) for entry in found]
        if not all(map(is_public, addresses)):
            raise UnusableImage(f"{host} is a private address; pass --allow-private-urls to fetch it")
        pinned = httpx.Request(
            request.method,
            request.url.copy_with(host=addresses[0]),
            headers=request.headers,
            extensions={**request.extensions, "sni_hostname": host},
        )
        return super().handle_request(pinned)


def open_client(*, allow_private: bool) -> httpx.Client:
    # A kept connection is known by its address, and would skip the next host's certificate check.
    transport = (
        None if allow_private else _PublicOnlyTransport(limits=httpx.Limits(max_keepalive_connections=0))
    )
    return httpx.Client(
        transport=transport,
        follow_redirects=True,
        max_redirects=10,
        timeout=SILENCE_SECONDS,
        headers={"User-Agent": "crowdchat (image import)", "Accept-Encoding": "identity"},
    )


def download(client: httpx.Client, url: str) -> bytes:
    if not url.lower().startswith(("http://", "https://")):
        raise UnusableImage("only http and https URLs are fetched")
    deadline = time.monotonic() + DOWNLOAD_SECONDS
    body = bytearray()
    try:
        with client.stream("GET", url) as response:
            if not response.is_success:
                raise UnusableImage(f"the server answered {response.status_code} {response.reason_phrase}")
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > MAX_IMAGE_BYTES:
                    raise UnusableImage(TOO_LARGE)
                if time.monotonic() > deadline:
                    raise UnusableImage(f"it did not arrive within {DOWNLOAD_SECONDS} seconds")
    except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
        raise UnusableImage(f"it could not be fetched: {error or type(error).__name__}") from error
    return bytes(body)
