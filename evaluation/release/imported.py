"""Imported results. They follow review and withdrawal here, so scores are worked out afresh."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from statistics import fmean

from annotation.kinds.rating import LikertRating
from annotation.quality.verdicts import Verdicts
from annotation.ratings import Rating, Ratings
from evaluation.models import ImportedResults
from evaluation.release.data import releasable
from evaluation.reports.automatic import Written
from evaluation.reports.study import Results, dataset_results, score_without_checks
from evaluation.scoring.results import Json, Report
from evaluation.systems.datasets import items_by_conversation

CANDIDATES, RATINGS = "candidates", "ratings"
_SCORED = ("system", "rating", "criterion", "task", "split")


def results_of(kept: ImportedResults) -> Results:
    results = dataset_results(kept.dataset, None, _scores(kept), list(candidates_of(kept)))
    return {**results, "imported_from": {"name": kept.name, "sha256": kept.digest}}


def answers_of(kept: ImportedResults) -> dict[str, Iterator[Json]]:
    """By stage."""
    return {
        LikertRating.name if table == RATINGS else table: (row for _, row in _rows(kept, table))
        for table in kept.columns
        if table != CANDIDATES
    }


def candidates_of(kept: ImportedResults) -> Iterator[Written]:
    items = cache(partial(items_by_conversation, kept.dataset))
    ratings, first_criterion = defaultdict(list), None
    for conversation, row in _rows(kept, RATINGS):
        first_criterion = first_criterion or row["criterion"]
        if row["criterion"] == first_criterion and not (row["excluded"] or row["surplus"]):
            ratings[conversation, row["task"], row["system"]].append(row["rating"])
    for conversation, row in _rows(kept, CANDIDATES):
        if item := items(row["task"]).get(conversation):
            given = ratings[conversation, row["task"], row["system"]]
            as_rated = replace(item, split=row["split"])
            ending = (row.get("finish") or "", row.get("model_version") or "")
            rating = fmean(given) if given else None
            yield Written(row["task"], as_rated, row["system"], row["text"], rating, *ending)


def _rows(kept: ImportedResults, table: str) -> Iterator[tuple[int, Json]]:
    rows = kept.rows.filter(table=table, conversation__in=releasable(kept.dataset)).order_by("pk")
    wanted = rows.values_list("conversation", "conversation__public_id", "rater", "text", "cells")
    for conversation, item, rater, text, cells in wanted.iterator():
        cells |= {"item": item, "rater": rater, "text": text}
        yield conversation, {column: cells[column] for column in kept.columns[table]}


def _scores(kept: ImportedResults) -> Report | None:
    rows, excluded = [], kept.verdicts["excluded"]
    for conversation, row in _rows(kept, RATINGS):
        if row["excluded"]:
            excluded.setdefault(row["rater"], "the release marks them as excluded")
        if not row["surplus"]:
            rows.append(
                Rating(row["rater"], (conversation, row["task"]), *(row[column] for column in _SCORED))
            )
    found = Verdicts(dict(sorted(excluded.items())), dict(sorted(kept.verdicts["undecided"].items())))
    filter, scale = kept.verdicts["filter"], kept.verdicts.get("scale")
    return score_without_checks(Ratings.from_rows(rows), found, filter, scale) if rows else None
