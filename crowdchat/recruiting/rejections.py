"""Whether rejected work stays in the data. No release is made until the researcher has said."""

from django.db import transaction
from django.db.models import QuerySet, Sum

from crowdchat.corpus.models import Dataset
from crowdchat.errors import InputError
from crowdchat.payments.adjustments import REJECTION
from crowdchat.payments.queries import ledger_of
from crowdchat.recruiting.queries import find_participations, no_such_worker
from crowdchat.runtime.terminal import counted
from crowdchat.studies.models import Participation, Study
from crowdchat.studies.results import RejectedWork
from crowdchat.studies.stages import stage_named


def undecided_work(study: Study) -> list[RejectedWork]:
    """Each rejected worker whose work a release would hold, with the command that decides."""
    return [
        RejectedWork(
            worker=each.worker.pseudonym,
            stage=each.stage,
            work=counted(count, stage_named(each.stage).pay.rates(study.version).unit),
            command=f"crowdchat worker exclude {study.name} {each.worker.pseudonym}    # or keep",
        )
        for each in _rejected(study).filter(is_work_kept=False).exclude(began_work_at=None)
        if (count := stage_named(each.stage).count_unreviewed(each))
    ]


@transaction.atomic
def decide_on_work(study: Study, who: str, stage: str | None, answer: str) -> None:
    """`answer` is keep or exclude."""
    if not (theirs := find_participations(study, who, stage)):
        raise no_such_worker(study, who)
    rejected = _rejected(study).filter(pk__in=[each.pk for each in theirs])
    if not rejected:
        raise InputError(f'The work of "{who[:80]}" is not rejected; review it in the console instead.')
    for each in rejected:
        if answer == "exclude" and stage_named(each.stage).count_unreviewed(each):
            stage_named(each.stage).exclude_unreviewed(each)
    Participation.objects.filter(pk__in=[each.pk for each in rejected]).update(is_work_kept=answer == "keep")


def refuse_if_undecided(dataset: Dataset) -> None:
    for study in dataset.studies.order_by("pk"):
        if waiting := undecided_work(study):
            first, more = waiting[0], f", and {len(waiting) - 1:,} more such workers wait" * bool(waiting[1:])
            raise InputError(
                f"You rejected {first.worker}, and a release would hold {first.work} of theirs{more}; "
                f"run `crowdchat worker keep {study.name} {first.worker}` or `worker exclude` first."
            )


def _rejected(study: Study) -> QuerySet[Participation]:
    taken = ledger_of(study).filter(key__startswith=REJECTION).values("participation")
    standing = taken.annotate(total=Sum("amount")).filter(total__lt=0).values("participation")
    return study.participations.filter(pk__in=standing).select_related("worker").order_by("pk")
