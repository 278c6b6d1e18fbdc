import uuid

import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models

import crowdchat.studies.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("crowdchat_corpus", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Study",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("draft", "Draft"),
                            ("open", "Open"),
                            ("paused", "Paused"),
                            ("closed", "Closed"),
                        ],
                        default="draft",
                        max_length=16,
                    ),
                ),
                (
                    "purpose",
                    models.CharField(
                        choices=[("research", "Research"), ("demo", "Demo"), ("rehearsal", "Rehearsal")],
                        default="research",
                        max_length=16,
                    ),
                ),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "dataset",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="study",
                        to="crowdchat_corpus.dataset",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StudyVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("values", models.JSONField()),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="versions",
                        to="crowdchat_studies.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("marketplace", models.CharField(default="link", max_length=16)),
                ("external_id", models.CharField(default="", max_length=200)),
                (
                    "pseudonym",
                    models.CharField(
                        default=crowdchat.studies.models.new_pseudonym, max_length=32, unique=True
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("external_id", ""), _negated=True),
                        fields=("marketplace", "external_id"),
                        name="worker_once_per_marketplace",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Participation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("assignment_id", models.CharField(default="", max_length=200)),
                ("stage", models.CharField(max_length=32)),
                (
                    "step",
                    models.CharField(
                        choices=[
                            ("consent", "Consent"),
                            ("quiz", "Quiz"),
                            ("working", "Working"),
                            ("finished", "Finished"),
                        ],
                        default="consent",
                        max_length=16,
                    ),
                ),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("done", "Done"),
                            ("no_partner", "No Partner"),
                            ("no_consent", "No Consent"),
                            ("failed_quiz", "Failed Quiz"),
                        ],
                        default="",
                        max_length=16,
                    ),
                ),
                ("consented_at", models.DateTimeField(null=True)),
                ("quiz_attempts", models.JSONField(default=list)),
                ("completion_code", models.CharField(max_length=16, null=True, unique=True)),
                ("started_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="participations",
                        to="crowdchat_studies.study",
                    ),
                ),
                (
                    "consent_version",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="crowdchat_studies.studyversion",
                    ),
                ),
                (
                    "worker",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="participations",
                        to="crowdchat_studies.worker",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="studyversion",
            constraint=models.UniqueConstraint(fields=("study", "number"), name="version_once_per_study"),
        ),
        migrations.AddConstraint(
            model_name="participation",
            constraint=models.UniqueConstraint(
                fields=("study", "worker", "assignment_id"), name="participation_once_per_assignment"
            ),
        ),
    ]
