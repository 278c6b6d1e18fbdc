"""Showing a stored picture to a worker. Callers decide who may see it."""

from django.core.files.storage import default_storage
from django.http import HttpResponse

from crowdchat.errors import StorageError


def jpeg_response(path: str) -> HttpResponse:
    try:
        with default_storage.open(path) as file:
            data = file.read()
    except Exception as error:  # each kind of storage has errors of its own
        raise StorageError(f"{path} cannot be read: {type(error).__name__}") from error
    return HttpResponse(data, "image/jpeg", headers={"Cache-Control": "private, max-age=86400"})


def describe_image(name: str, caption: str, tags: list[str]) -> str:
    """The best text alternative that the researcher's details allow."""
    return caption or ", ".join(tags) or name.rsplit(".", 1)[0].replace("_", " ").replace("-", " ")


def credit_line(credit: str, licence: str) -> str:
    return ", ".join(filter(None, [credit, licence]))
