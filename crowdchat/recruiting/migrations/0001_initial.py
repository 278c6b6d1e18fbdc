import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models

import crowdchat.recruiting.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("crowdchat_studies", "0003_recruiting"),
    ]

    operations = [
        migrations.CreateModel(
            name="Recruitment",
            fields=[
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="recruitment",
                        serialize=False,
                        to="crowdchat_studies.study",
                    ),
                ),
                ("key", models.CharField(default=crowdchat.recruiting.models.new_key, max_length=32)),
                ("endpoint", models.TextField()),
                ("site_url", models.TextField()),
                ("fee_rate", models.DecimalField(decimal_places=6, max_digits=9)),
                ("halted", models.TextField(default="")),
                ("problem", models.TextField(default="")),
                ("failures", models.PositiveIntegerField(default=0)),
                ("places_free_at", models.DateTimeField(null=True)),
                ("polled_at", models.DateTimeField(null=True)),
                (
                    "due_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), null=True),
                ),
                ("called_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Listing",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("stage", models.CharField(max_length=32)),
                (
                    "key",
                    models.CharField(default=crowdchat.recruiting.models.new_key, max_length=32, unique=True),
                ),
                ("external_id", models.CharField(default="", max_length=200)),
                ("url", models.TextField()),
                ("terms", models.JSONField()),
                ("fee_rate", models.DecimalField(decimal_places=6, max_digits=9)),
                ("codes", models.JSONField(default=dict)),
                ("only_for", models.JSONField(default=dict)),
                ("places", models.PositiveIntegerField()),
                ("free", models.PositiveIntegerField(default=0)),
                ("held", models.PositiveIntegerField(default=0)),
                ("showing", models.CharField(default="down", max_length=16)),
                ("lapses_at", models.DateTimeField(null=True)),
                ("is_asked_for", models.BooleanField(default=False)),
                ("is_left_up", models.BooleanField(default=False)),
                ("is_retired", models.BooleanField(default=False)),
                ("is_settled", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "recruitment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="listings",
                        to="crowdchat_recruiting.recruitment",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Submission",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("assignment_id", models.CharField(max_length=200)),
                ("worker_external_id", models.CharField(max_length=200)),
                ("status", models.CharField(default="active", max_length=16)),
                ("is_reported", models.BooleanField(default=False)),
                ("missing_since", models.DateTimeField(null=True)),
                ("is_kept_out", models.BooleanField(default=False)),
                (
                    "decision",
                    models.CharField(
                        choices=[("approve", "Approve"), ("reject", "Reject"), ("return", "Return")],
                        default="",
                        max_length=16,
                    ),
                ),
                ("reason", models.TextField(default="")),
                ("category", models.CharField(default="", max_length=32)),
                ("decision_due_at", models.DateTimeField(null=True)),
                ("problem", models.TextField(default="")),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "listing",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="submissions",
                        to="crowdchat_recruiting.listing",
                    ),
                ),
                (
                    "participation",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="submissions",
                        to="crowdchat_studies.participation",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("listing", "assignment_id", "worker_external_id"), name="submission_once"
                    )
                ],
            },
        ),
    ]
