import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("crowdchat_payments", "0002_append_only"),
        ("crowdchat_studies", "0003_recruiting"),
    ]

    operations = [
        migrations.AddField(
            model_name="ledgerentry",
            name="note",
            field=models.TextField(default=""),
        ),
        migrations.CreateModel(
            name="Payout",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reference", models.CharField(max_length=32, unique=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[("reward", "Reward"), ("bonus", "Bonus"), ("by_hand", "By Hand")],
                        max_length=16,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("planned", "Planned"),
                            ("failed", "Failed"),
                            ("unknown", "Unknown"),
                            ("sent", "Sent"),
                            ("paid", "Paid"),
                        ],
                        default="planned",
                        max_length=16,
                    ),
                ),
                ("amount", models.BigIntegerField()),
                ("assignment_id", models.CharField(default="", max_length=200)),
                ("like_it_before", models.PositiveIntegerField(null=True)),
                ("tries", models.PositiveIntegerField(default=0)),
                ("first_tried_at", models.DateTimeField(null=True)),
                ("last_tried_at", models.DateTimeField(null=True)),
                ("due_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("problem", models.TextField(default="")),
                ("needs_person", models.BooleanField(default=False)),
                ("note", models.TextField(default="")),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("paid_at", models.DateTimeField(null=True)),
                (
                    "participation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="payouts",
                        to="crowdchat_studies.participation",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PayoutLine",
            fields=[
                (
                    "entry",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="line",
                        serialize=False,
                        to="crowdchat_payments.ledgerentry",
                    ),
                ),
                (
                    "payout",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="lines",
                        to="crowdchat_payments.payout",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Reservation",
            fields=[
                (
                    "participation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="reservation",
                        serialize=False,
                        to="crowdchat_studies.participation",
                    ),
                ),
                ("amount", models.BigIntegerField(default=0)),
                ("cost", models.BigIntegerField(default=0)),
                ("renewed_at", models.DateTimeField(null=True)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="reservations",
                        to="crowdchat_studies.study",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="payout",
            index=models.Index(
                condition=models.Q(("state", "paid"), _negated=True), fields=["due_at"], name="payout_open"
            ),
        ),
        migrations.AddConstraint(
            model_name="payout",
            constraint=models.CheckConstraint(
                condition=models.Q(("amount__gt", 0)), name="payout_is_positive"
            ),
        ),
        migrations.AddConstraint(
            model_name="payout",
            constraint=models.UniqueConstraint(
                condition=models.Q(("kind", "bonus"), models.Q(("state", "paid"), _negated=True)),
                fields=("assignment_id",),
                name="one_bonus_at_a_time",
            ),
        ),
        migrations.AddIndex(
            model_name="reservation",
            index=models.Index(
                condition=models.Q(("renewed_at__isnull", False)),
                fields=["renewed_at"],
                name="reservation_open",
            ),
        ),
    ]
