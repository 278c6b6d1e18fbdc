from django.db.models import Sum

from crowdchat.payments.models import LedgerEntry


def earned_by(participation_id: int) -> int:
    entries = LedgerEntry.objects.filter(participation_id=participation_id)
    return int(entries.aggregate(total=Sum("amount", default=0))["total"])


def earned_in_study(study_id: int) -> dict[str, int]:
    """Minor units, by kind of earning."""
    entries = LedgerEntry.objects.filter(study_version__study_id=study_id)
    return dict(entries.values_list("kind").annotate(Sum("amount")).order_by("kind"))
