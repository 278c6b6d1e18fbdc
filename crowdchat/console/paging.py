"""Lists, newest first. A page is found by its neighbour's key, so the last costs no more than the first."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest

PAGE_SIZE = 25


@dataclass(frozen=True)
class Page:
    rows: list[Any]
    newer: int | None  # for ?after=
    older: int | None  # for ?before=


def page_of(request: HttpRequest, rows: QuerySet[Any], size: int = PAGE_SIZE) -> Page:
    before, after = (_key(request, name) for name in ("before", "after"))
    if after and len(found := list(rows.filter(pk__gt=after).order_by("pk")[: size + 1])) > size:
        shown = found[size - 1 :: -1]
        return Page(shown, shown[0].pk, shown[-1].pk)
    found = list((rows.filter(pk__lt=before) if before else rows).order_by("-pk")[: size + 1])
    newer = before and (found[0].pk if found else before)
    return Page(found[:size], newer, found[size - 1].pk if found[size:] else None)


def _key(request: HttpRequest, name: str) -> int | None:
    written = request.GET.get(name, "")
    return int(written) if written.isdecimal() and len(written) < 18 else None
