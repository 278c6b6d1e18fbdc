"""Showing a stored picture to a worker. Callers decide who may see it."""

from django.core.files.storage import default_storage
from django.http import HttpResponse


def jpeg_response(path: str) -> HttpResponse:
    with default_storage.open(path) as file:
        return HttpResponse(file.read(), "image/jpeg", headers={"Cache-Control": "private, max-age=86400"})


def describe_image(name: str, caption: str, tags: list[str]) -> str:
    """The best text alternative that the researcher's details allow."""
    return caption or ", ".join(tags) or name.rsplit(".", 1)[0].replace("_", " ").replace("-", " ")
