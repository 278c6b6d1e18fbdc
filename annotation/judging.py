"""A stage's answers as ratings, and the spammer filter's findings on them. Only this needs NumPy."""

from annotation.kinds.rating import CONTROL
from annotation.models import Lease, TaskSet
from annotation.quality.filters import judge
from annotation.queries import leases_in_state, seconds_taken
from annotation.ratings import Rating, Ratings


def ratings_of(task_set: TaskSet, *, each_system: bool) -> Ratings | None:
    """Excluded workers' too. A text that several systems wrote is one rating, or one for `each_system`."""
    rows = []
    for lease in leases_in_state(task_set, Lease.State.ANSWERED):
        item, times = lease.item, (seconds_taken(lease), lease.needed_seconds)
        for score in task_set.kind.scores(task_set.settings, lease.sheet, lease.answer or {}):
            # Options that no system's name tells apart are items of their own.
            own = score.option if score.gold is not None or not score.systems[0] else None
            about = (score.criterion, item.task, item.split, *times, score.gold)
            for system in score.systems if each_system else score.systems[:1]:
                rows.append(Rating(lease.worker.pseudonym, (item.pk, own), system, score.value, *about))
    return Ratings.from_rows(rows) if rows else None


def findings_on(task_set: TaskSet) -> dict[str, tuple[str, str]]:
    """Return each rater's finding and its reason, by pseudonym."""
    if not (ratings := ratings_of(task_set, each_system=False)):
        return {}
    found = judge(ratings, task_set.settings.filter, [CONTROL] if CONTROL in ratings.system.names else [])
    findings = dict.fromkeys(ratings.rater.names, ("kept", ""))
    findings |= {name: ("undecided", why) for name, why in found.undecided.items()}
    return findings | {name: ("excluded", why) for name, why in found.excluded.items()}
