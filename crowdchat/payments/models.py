from django.db import models
from django.db.models.functions import Now


class LedgerEntry(models.Model):
    """Something that a worker earned. A trigger refuses to delete one, or to change more than its note."""

    key = models.TextField()  # what it was earned for, such as room:12
    participation = models.ForeignKey(
        "crowdchat_studies.Participation", models.PROTECT, related_name="ledger", db_index=False
    )
    study_version = models.ForeignKey("crowdchat_studies.StudyVersion", models.PROTECT, related_name="ledger")
    kind = models.CharField(max_length=32)
    amount = models.BigIntegerField()  # in minor units
    currency = models.CharField(max_length=3)
    note = models.TextField(default="")  # a person's reason, where one decided it
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["participation", "key"], name="earned_once"),
            models.CheckConstraint(condition=~models.Q(amount=0), name="ledger_entry_not_zero"),
        ]


class Reservation(models.Model):
    """What the budget holds for one participation: all that it has earned, and all that it can yet earn."""

    participation = models.OneToOneField(
        "crowdchat_studies.Participation", models.PROTECT, primary_key=True, related_name="reservation"
    )
    study = models.ForeignKey("crowdchat_studies.Study", models.PROTECT, related_name="reservations")
    amount = models.BigIntegerField(default=0)
    cost = models.BigIntegerField(default=0)  # the amount, with fees
    aside = models.BigIntegerField(default=0, db_default=0)  # for work in hand beside their own stage's
    floor = models.BigIntegerField(default=0, db_default=0)  # a stay's reward, while it could be approved
    renewed_at = models.DateTimeField(null=True)  # none once only what was earned is held

    class Meta:
        indexes = [
            models.Index(
                fields=["renewed_at"], condition=models.Q(renewed_at__isnull=False), name="reservation_open"
            )
        ]


class Payout(models.Model):
    """One transfer to a worker, for the ledger entries that its lines name."""

    class Kind(models.TextChoices):
        REWARD = "reward"  # paid by the marketplace when it approves
        BONUS = "bonus"
        BY_HAND = "by_hand"

    class State(models.TextChoices):
        PLANNED = "planned"
        FAILED = "failed"  # certainly not paid, and tried again later
        UNKNOWN = "unknown"  # committed before the call, so that a crash leaves it so
        SENT = "sent"  # taken by the marketplace, or listed on a sheet, and not yet seen to be paid
        PAID = "paid"

    participation = models.ForeignKey(
        "crowdchat_studies.Participation", models.PROTECT, related_name="payouts"
    )
    reference = models.CharField(max_length=32, unique=True)
    listed_as = models.TextField(default="", db_default="")  # on a sheet that was written since a backup
    kind = models.CharField(max_length=16, choices=Kind)
    state = models.CharField(max_length=16, choices=State, default=State.PLANNED)
    amount = models.BigIntegerField()
    assignment_id = models.CharField(max_length=200, default="")  # the one that carries it
    like_it_before = models.PositiveIntegerField(null=True)  # bonuses of this amount, before the first try
    tries = models.PositiveIntegerField(default=0)
    first_tried_at = models.DateTimeField(null=True)
    last_tried_at = models.DateTimeField(null=True)
    due_at = models.DateTimeField(db_default=Now())
    problem = models.TextField(default="")
    needs_person = models.BooleanField(default=False)
    note = models.TextField(default="")
    created_at = models.DateTimeField(db_default=Now())
    paid_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.CheckConstraint(condition=models.Q(amount__gt=0), name="payout_is_positive"),
            # With two under way, a bonus that appears could not be told to be one or the other.
            models.UniqueConstraint(
                fields=["assignment_id"],
                condition=models.Q(kind="bonus") & ~models.Q(state="paid"),
                name="one_bonus_at_a_time",
            ),
        ]
        indexes = [models.Index(fields=["due_at"], condition=~models.Q(state="paid"), name="payout_open")]

    @property
    def is_on_a_sheet(self) -> bool:
        return (self.kind, self.state) == (self.Kind.BY_HAND, self.State.SENT)


class PayoutLine(models.Model):
    """Its key is the entry, so nothing that was earned can be in two payouts."""

    entry = models.OneToOneField(LedgerEntry, models.PROTECT, primary_key=True, related_name="line")
    payout = models.ForeignKey(Payout, models.CASCADE, related_name="lines")


class Hold(models.Model):
    """The study was restored from a backup, and cannot know what was paid since."""

    study = models.OneToOneField(
        "crowdchat_studies.Study", models.PROTECT, primary_key=True, related_name="hold"
    )
    backed_up_at = models.DateTimeField()
    restored_at = models.DateTimeField(db_default=Now())
    lifted_at = models.DateTimeField(null=True)  # until a person says so, nothing is paid
