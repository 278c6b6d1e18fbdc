"""The human-evaluation report, as plain data. The other modules here only lay it out."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from annotation.quality.filters import judge
from annotation.quality.verdicts import Verdicts
from annotation.ratings import Labels, Ratings, combine
from crowdchat.errors import InputError
from evaluation.metrics.agreement import ordinal_alpha
from evaluation.metrics.means import CONFIDENCE, SystemMeans, holm

SCORES_FORMAT = 1
MOST_SYSTEMS = 200
MOST_GROUPS = 200
GROUPED_BY = ("task", "split", "criterion")
LIVE = "live chat"  # the task of the ratings that workers give their own chats

Report = dict[str, Any]


def judge_raters(
    ratings: Ratings,
    filter: str,
    *,
    controls: Collection[str] = (),
    keep: Collection[str] = (),
    exclude: Collection[str] = (),
) -> Verdicts:
    """The filter's verdicts, overruled by the researcher's `keep` and `exclude`."""
    controls = _known(ratings.system, controls, "--control", "system")
    keep, exclude = (
        _known(ratings.rater, keep, "--keep", "rater"),
        _known(ratings.rater, exclude, "--exclude", "rater"),
    )
    if both := set(keep) & set(exclude):
        raise InputError(f'"{min(both)}" is given to both --keep and --exclude; choose one.')
    found = judge(ratings, filter, controls)
    excluded = {rater: reason for rater, reason in found.excluded.items() if rater not in keep}
    excluded |= dict.fromkeys(exclude, "the researcher excluded them")
    undecided = {rater: why for rater, why in found.undecided.items() if rater not in {*keep, *exclude}}
    return Verdicts(dict(sorted(excluded.items())), dict(sorted(undecided.items())))


def build_report(ratings: Ratings, verdicts: Verdicts) -> Report:
    """Scores over all the ratings and for each task, split and criterion, with and without the exclusions."""
    if len(ratings.system.names) > MOST_SYSTEMS:
        raise InputError(f"There are more than {MOST_SYSTEMS} systems; check which column --system names.")
    is_excluded = np.array([name in verdicts.excluded for name in ratings.rater.names])
    kept = ratings[~is_excluded[ratings.rater.codes]]
    if not len(kept):
        raise InputError(
            "Every rater is excluded, so there is nothing to score; pass --filter none or --keep."
        )
    filtered = _scores_by_group(kept)
    return {
        **filtered,
        "excluded": verdicts.excluded,
        "undecided": verdicts.undecided,
        "unfiltered": _scores_by_group(ratings) if verdicts.excluded else filtered,
        "confidence": CONFIDENCE,
        "format_version": SCORES_FORMAT,
    }


def _known(labels: Labels, wanted: Collection[str], flag: str, kind: str) -> list[str]:
    names = {name.casefold(): name for name in labels.names}
    for name in wanted:
        if name.casefold() not in names:
            raise InputError(
                f'{flag} names "{name}", but no {kind} has that name; one that exists is "{labels.names[0]}".'
            )
    return [names[name.casefold()] for name in wanted]


def _scores_by_group(ratings: Ratings) -> Report:
    return _scores(ratings) | {"groups": [names | _scores(group) for names, group in _groups(ratings)]}


def _groups(ratings: Ratings) -> Iterator[tuple[dict[str, str], Ratings]]:
    columns: dict[str, Labels] = {name: getattr(ratings, name) for name in GROUPED_BY}
    if all(len(labels.names) == 1 for labels in columns.values()):
        return
    group = combine(*(labels.codes for labels in columns.values()))
    if group.max() >= MOST_GROUPS:
        raise InputError(
            f"Task, split and criterion make more than {MOST_GROUPS} groups; "
            'if one of those columns holds something else, ignore it as with --task "".'
        )
    firsts = np.unique(group, return_index=True)[1]
    named = [{name: labels.names[labels.codes[row]] for name, labels in columns.items()} for row in firsts]
    # As in the paper: by task, with the test split last.
    order = sorted(
        range(len(named)), key=lambda n: (named[n]["task"], named[n]["split"] == "test", named[n]["split"])
    )
    for number in order:
        yield named[number], ratings[group == number]


def _scores(ratings: Ratings) -> Report:
    means, names = SystemMeans(ratings), ratings.system.names
    estimates = {system: means.mean(system) for system in means.systems}
    differences = means.differences()
    corrected = holm([difference.p for difference in differences.values()])
    return {
        "systems": {
            names[system]: {
                "mean": found.value,
                "low": found.low,
                "high": found.high,
                "n": int(means.counts[system]),
            }
            for system, found in estimates.items()
        },
        "comparisons": [
            {"a": names[a], "b": names[b], "difference": found.value, "low": found.low, "high": found.high}
            | {"p": found.p, "p_holm": p_holm}
            for ((a, b), found), p_holm in zip(differences.items(), corrected, strict=True)
        ],
        "alpha": ordinal_alpha(ratings.unit, ratings.value),
        "ratings": len(ratings),
        "raters": int(np.count_nonzero(ratings.rater.total())),
        "items": int(np.count_nonzero(ratings.item.total())),
    }
