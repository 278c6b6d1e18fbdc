"""Deciding which key an endpoint is sent, so that no host is handed another's."""

import os
import re
from collections.abc import Iterable, Iterator
from urllib.parse import urlsplit

from django.db.models import QuerySet
from django.utils.crypto import salted_hmac

from crowdchat.errors import InputError
from crowdchat.studies.models import Study
from evaluation.models import ApiKeyUse, Job
from evaluation.systems.baselines.settings import SHARED_KEY_VARIABLE, VLM, ApiKey
from lobby.models import ModelPartner

_SALT = "evaluation.api_keys"  # stored fingerprints were made with it
_NAME_ITS_OWN = (
    f"put this host's key in a variable of its own, such as {SHARED_KEY_VARIABLE}_MINE, "
    "and name that in api_key_env"
)


def key_for(endpoint: str, variable: str | None) -> ApiKey:
    """Return the key in the system's own variable, or else the shared one if it is safe to send.

    It is called where the request is made, since a worker's environment need not be the command's.
    """
    host = host_of(endpoint)
    if variable in (None, SHARED_KEY_VARIABLE):
        return _shared_key(host)
    assert variable
    if not (secret := _read(variable)):
        raise InputError(f"{variable}, which api_key_env names, is not set; set it where the worker runs.")
    uses = ApiKeyUse.objects.filter(variable=variable)
    rivals = (address for address, its_variable in _endpoints_in_use() if its_variable == variable)
    if other := _other_host(host, variable, secret, uses, rivals):
        raise InputError(f"{variable} is the key of {other} too, so {host} is not sent it; {_NAME_ITS_OWN}.")
    return ApiKey(secret, f"check the key in {variable} where the worker runs")


def _shared_key(host: str) -> ApiKey:
    """Withholding it is no error, since a server of one's own may need no key."""
    if not (secret := _read(SHARED_KEY_VARIABLE)):
        return ApiKey("", f"no key was sent, so where the worker runs, {_NAME_ITS_OWN}")
    rivals = (address for address, _ in _endpoints_in_use())
    if other := _other_host(host, SHARED_KEY_VARIABLE, secret, ApiKeyUse.objects.all(), rivals):
        why = f"{SHARED_KEY_VARIABLE} was not sent, since it may be the key of {other}"
        return ApiKey("", f"{why}, so {_NAME_ITS_OWN}")
    return ApiKey(secret, f"check the key in {SHARED_KEY_VARIABLE} where the worker runs")


def host_of(endpoint: str) -> str:
    """With its scheme and port: another port can be another service, and plain http can be overheard."""
    parts = urlsplit(endpoint.lower())
    return f"{parts.scheme}://{parts.netloc.removesuffix(':443' if parts.scheme == 'https' else ':80')}"


def _read(variable: str) -> str:
    secret = os.environ.get(variable, "").strip()
    if not re.fullmatch(r"[ -~]*", secret):  # the HTTP library's own complaint would quote it
        raise InputError(f"{variable} holds a line break or a character that no key has; set it again.")
    return secret


def _other_host(
    host: str, variable: str, secret: str, uses: QuerySet[ApiKeyUse], rivals: Iterable[str]
) -> str:
    """Name another host whose key this may be. If there is none, the key is recorded as this host's.

    A key that has been sent belongs to the host that has it. A new one may belong to any of the `rivals`.
    """
    fingerprint = salted_hmac(_SALT, secret, algorithm="sha256").hexdigest()
    holders = set(uses.filter(fingerprint=fingerprint).values_list("host", flat=True))
    if host in holders:
        return ""
    if others := holders or set(map(host_of, rivals)) - {host}:
        return min(others)
    use, _ = ApiKeyUse.objects.get_or_create(
        variable=variable, fingerprint=fingerprint, defaults={"host": host}
    )
    return "" if use.host == host else use.host  # another worker came first


def _endpoints_in_use() -> Iterator[tuple[str, str | None]]:
    """Yield each endpoint of an unfinished job or of a study that is not closed, with its variable."""
    studies = Study.objects.exclude(state=Study.State.CLOSED)
    specs = [
        *Job.objects.filter(state__in=Job.UNFINISHED, spec__system=VLM).values_list("spec", flat=True),
        *ModelPartner.objects.filter(study__in=studies, offered=True).values_list("spec", flat=True),
    ]
    systems = [spec | spec["settings"] for spec in specs if spec["system"] == VLM]
    for section in filter(None, (study.version.values.get("candidates") for study in studies)):
        systems += [section["settings"] | each for each in section["systems"] if each["system"] == VLM]
    yield from ((each["endpoint"], each.get("api_key_env")) for each in systems if each.get("endpoint"))
    # A host that was sent an unknown key may have been sent this one.
    yield from ApiKeyUse.objects.filter(fingerprint=None).values_list("host", "variable")
