"""The searches that missed their target: of what kinds they are, and a page with typical ones."""

import base64
import io
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

from django.core.files.storage import default_storage
from django.template.loader import render_to_string

from crowdchat.corpus.images.stored import open_picture
from crowdchat.corpus.models import Picture
from crowdchat.corpus.words import words_of
from evaluation.reports.search_records import Run, Search, Shown

CLOSE, EXAMPLES, SIDE = 10, 3, 200
KINDS = {
    "repeated feedback": "The last two rounds got the same words, so the last told it nothing new.",
    "near miss": f"The target ended among the first {CLOSE}.",
    "drifted away": f"The target was among the first {CLOSE}, and then fell out of them.",
    "never close": f"The target was never among the first {CLOSE}.",
    "unranked": "The finder gave no ranking.",
}


def failure_of(search: Search) -> str:
    """The first of the kinds that fits."""
    ranks, last = [rank for rank in search.ranks if rank], list(map(words_of, search.feedback[-2:]))
    if last[1:] == last[:1]:
        return "repeated feedback"
    if not ranks:
        return "unranked"
    return "near miss" if ranks[-1] <= CLOSE else "drifted away" if min(ranks) <= CLOSE else "never close"


def failures_page(runs: Sequence[Run]) -> str:
    """It holds its own images. Those shown of each kind stand at the quartiles of the last rank."""
    photo = cache(_photo)
    sections = []
    for run in runs:
        by_kind = defaultdict(list)
        for search in sorted(run.searches, key=lambda each: each.ranks[-1] or 0):
            if not search.is_found:
                by_kind[failure_of(search)].append(search)
        kinds = []
        for kind, found in sorted(by_kind.items(), key=lambda each: -len(each[1])):
            places = dict.fromkeys(len(found) * n // (EXAMPLES + 1) for n in range(1, EXAMPLES + 1))
            examples = [
                {"target": photo(each.target), "first": photo(each.shown[0])}
                | {"rounds": list(zip(each.feedback, map(photo, each.shown[1:]), each.ranks, strict=True))}
                for each in map(found.__getitem__, places)
            ]
            kinds.append({"name": kind, "meaning": KINDS[kind], "count": len(found), "examples": examples})
        sections.append({"run": run, "missed": sum(map(len, by_kind.values())), "kinds": kinds})
    return render_to_string("evaluation/failures.html", {"sections": sections})


def _photo(shown: Shown) -> dict[str, Any]:
    picture, name = Picture.objects.filter(sha256=shown[0][:64]).first(), shown[1]
    if picture is None or not default_storage.exists(picture.thumbnail_path):
        return {"name": name}
    small = open_picture(picture.thumbnail_path)
    small.thumbnail((SIDE, SIDE))
    small.save(data := io.BytesIO(), "JPEG", quality=80)
    return {"name": name, "data": base64.b64encode(data.getvalue()).decode()}
