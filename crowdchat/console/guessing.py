"""Slowing down guesses at a password, without letting a stranger lock its owner out.

django-axes counts failures by account and address. What it is given as the address is a keyed hash of
whatever sets this visitor apart from a stranger, so each has a count of their own and no address is stored.
"""

import secrets
from datetime import timedelta
from ipaddress import IPv6Address

from axes.models import AccessAttempt
from django.conf import settings
from django.db.models import QuerySet, Sum
from django.db.models.functions import Now
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.utils.crypto import constant_time_compare, salted_hmac

from crowdchat.payments.queries import total
from crowdchat.runtime.web.addresses import network_of

KNOWN_BROWSER, KNOWN_FOR = "known-browser", timedelta(days=365)
MOST_FAILURES_FROM_ALL_NETWORKS = 100  # then they share one count, so many addresses guess no faster
_SEAL_LENGTH = 8


def new_password(name: str) -> str:
    """Random, and sealed with the secret key, so that it can be told from any guess."""
    body = secrets.token_urlsafe(15)
    return body + _seal(name, body)


def remember_browser(request: HttpRequest, response: HttpResponseBase) -> None:
    """Call it when someone has signed in."""
    response.set_signed_cookie(
        KNOWN_BROWSER,
        secrets.token_hex(8),
        salt=request.user.get_username(),
        max_age=KNOWN_FOR,
        path="/console/",
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def counted_as(request: HttpRequest) -> str:
    """Whose count of failures this attempt belongs to, in the form of an address."""
    name, password = request.POST.get("username", "").strip(), request.POST.get("password", "")
    if constant_time_compare(password[-_SEAL_LENGTH:], _seal(name, password[:-_SEAL_LENGTH])):
        who = f"holder of {password}"
    elif browser := request.get_signed_cookie(KNOWN_BROWSER, None, salt=name, max_age=KNOWN_FOR):
        who = f"browser {browser}"
    elif total(_lately(), "failures_since_start") < MOST_FAILURES_FROM_ALL_NETWORKS:
        who = f"network {network_of(request)}"
    else:
        who = "anyone"
    return str(IPv6Address(salted_hmac("crowdchat.sign-in", who, algorithm="sha256").digest()[:16]))


def names_being_guessed() -> set[str]:
    """The accounts for which some visitor has to wait."""
    failures = _lately().values_list("username", "ip_address").annotate(Sum("failures_since_start"))
    return {name for name, _, count in failures if count >= settings.AXES_FAILURE_LIMIT}


def _lately() -> QuerySet[AccessAttempt]:
    attempts: QuerySet[AccessAttempt] = AccessAttempt.objects.all()
    return attempts.filter(attempt_time__gt=Now() - settings.AXES_COOLOFF_TIME)


def _seal(name: str, body: str) -> str:
    return salted_hmac("crowdchat.password", f"{name} {body}", algorithm="sha256").hexdigest()[:_SEAL_LENGTH]
