"""A restored ledger lacks whatever was paid since the backup, so nothing is paid until a person says so."""

from datetime import datetime

from django.db.models.functions import Now

from crowdchat.errors import InputError
from crowdchat.payments.models import Hold, Payout
from crowdchat.payments.payouts import UNSENT
from crowdchat.studies.models import Study


def hold_payments(backed_up_at: datetime) -> list[str]:
    """Returns the names of the studies that may have paid anyone."""
    studies = list(Study.objects.filter(purpose=Study.Purpose.RESEARCH).exclude(state=Study.State.DRAFT))
    for study in studies:
        Hold.objects.filter(study=study, lifted_at__isnull=False).delete()
        Hold.objects.get_or_create(study=study, defaults={"backed_up_at": backed_up_at})
    # So that the marketplace is asked afresh for bonuses that we have no record of.
    Payout.objects.filter(state__in=UNSENT).update(like_it_before=None)
    return sorted(study.name for study in studies)


def hold_on(study: Study) -> Hold | None:
    return Hold.objects.filter(study=study).first()


def why_held(study: Study) -> str:
    hold = hold_on(study)
    if hold is None or hold.lifted_at:
        return ""
    return (
        "Payments are on hold, since this study was restored from a backup of "
        f"{hold.backed_up_at:%Y-%m-%d %H:%M} UTC. Before you go on, stop the server that it came from, "
        "and record any sheet or worker that you have paid yourself since then"
    )


def refuse_if_held(study: Study) -> None:
    if why := why_held(study):
        raise InputError(f"{why}; then run `crowdchat pay {study.name}`.")


def lift_hold(study: Study) -> None:
    Hold.objects.filter(study=study, lifted_at=None).update(lifted_at=Now())
