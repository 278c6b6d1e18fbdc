"""Where a request comes from."""

from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest

Address = IPv4Address | IPv6Address


def network_of(request: HttpRequest) -> str:
    address = _visitor(request)
    if isinstance(address, IPv6Address):
        return str(ip_network((address, 64), strict=False))  # one household has a whole /64
    return str(address)


def is_own_machine(request: HttpRequest) -> bool:
    """Whether the visitor sits at the server, whichever of its addresses they use."""
    address = _visitor(request)
    return address is not None and (address.is_loopback or address == _parse(request.META["SERVER_NAME"]))


def _visitor(request: HttpRequest) -> Address | None:
    """Only the last forwarded address is our proxy's word; a visitor can write the others."""
    peer = _parse(request.META.get("REMOTE_ADDR", ""))
    forwarded = _parse(request.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip())
    return forwarded if forwarded and _is_proxy(peer) else peer


def _is_proxy(peer: Address | None) -> bool:
    url = settings.CROWDCHAT_PUBLIC_URL
    if url.startswith("https:"):  # we speak no TLS ourselves
        return True
    return peer is not None and (peer.is_loopback or bool(url and not peer.is_global))


def _parse(text: str) -> Address | None:
    """Some proxies add the port."""
    with suppress(ValueError):
        has_port = text.count(":") == 1 or text.startswith("[")
        address = ip_address((urlsplit(f"//{text}").hostname or "") if has_port else text)
        return getattr(address, "ipv4_mapped", None) or address
    return None
