from django.db import models
from django.db.models.functions import Now


class LedgerEntry(models.Model):
    """Something that a worker earned. A trigger refuses to change or delete one."""

    key = models.TextField()  # what it was earned for, such as room:12
    participation = models.ForeignKey(
        "crowdchat_studies.Participation", models.PROTECT, related_name="ledger", db_index=False
    )
    study_version = models.ForeignKey("crowdchat_studies.StudyVersion", models.PROTECT, related_name="ledger")
    kind = models.CharField(max_length=32)
    amount = models.BigIntegerField()  # in minor units
    currency = models.CharField(max_length=3)
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["participation", "key"], name="earned_once"),
            models.CheckConstraint(condition=~models.Q(amount=0), name="ledger_entry_not_zero"),
        ]
