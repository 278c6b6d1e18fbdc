from crowdchat.payments.models import LedgerEntry
from crowdchat.studies.models import StudyVersion

BASE = "base"  # the kind of entry for taking part
MAKE_UP = "rest_of_reward"  # what a listed reward pays beyond the earnings that it covers
SPLIT = "split"  # two entries that cancel out, so that one earning can go into two payouts


def record_earning(
    participation_id: int, version: StudyVersion, *, key: str, kind: str, amount: int, note: str = ""
) -> None:
    """Credit `amount` minor units, unless this participation already has an entry under `key`.

    Call it in the transaction that makes the change which earned it.
    """
    if amount:
        entry = LedgerEntry(
            key=key,
            participation_id=participation_id,
            study_version=version,
            kind=kind,
            amount=amount,
            note=note,
            currency=version.settings.pay.currency,
        )
        LedgerEntry.objects.bulk_create([entry], ignore_conflicts=True)
