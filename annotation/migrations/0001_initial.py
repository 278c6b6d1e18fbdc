import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("crowdchat_corpus", "0002_imports_and_references"),
        ("crowdchat_studies", "0002_several_stages"),
    ]

    operations = [
        migrations.CreateModel(
            name="TaskSet",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=32)),
                (
                    "state",
                    models.CharField(
                        choices=[("waiting", "Waiting"), ("open", "Open"), ("done", "Done")],
                        default="waiting",
                        max_length=16,
                    ),
                ),
                ("inputs", models.JSONField(default=dict)),
                ("missing_file", models.TextField(default="")),
                ("notes", models.JSONField(default=list)),
                ("quota", models.PositiveIntegerField()),
                ("called_at", models.DateTimeField(null=True)),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="task_sets",
                        to="crowdchat_studies.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Item",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("task", models.CharField(max_length=16)),
                ("split", models.CharField(max_length=16)),
                ("panels", models.JSONField()),
                ("content", models.JSONField()),
                ("topic", models.BigIntegerField()),
                ("other_topics", models.JSONField(default=list)),
                ("is_gold", models.BooleanField(default=False)),
                ("lot", models.PositiveIntegerField()),
                ("places", models.IntegerField()),
                (
                    "conversation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="crowdchat_corpus.conversation",
                    ),
                ),
                (
                    "task_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="items",
                        to="crowdchat_annotation.taskset",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Verdict",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("finding", models.CharField(default="kept", max_length=16)),
                ("reason", models.TextField(default="")),
                ("ruling", models.CharField(default="", max_length=16)),
                (
                    "task_set",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="verdicts",
                        to="crowdchat_annotation.taskset",
                    ),
                ),
                (
                    "worker",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="crowdchat_studies.worker",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Author",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("pseudonym", models.TextField()),
                (
                    "item",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="authors",
                        to="crowdchat_annotation.item",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("pseudonym", "item"), name="author_once_per_item")
                ],
            },
        ),
        migrations.CreateModel(
            name="Lease",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("held", "Held"),
                            ("answered", "Answered"),
                            ("surplus", "Surplus"),
                            ("skipped", "Skipped"),
                            ("expired", "Expired"),
                        ],
                        default="held",
                        max_length=16,
                    ),
                ),
                ("order", models.JSONField()),
                ("answer", models.JSONField(null=True)),
                ("excluded", models.BooleanField(default=False)),
                ("leased_at", models.DateTimeField()),
                ("deadline", models.DateTimeField()),
                ("answered_at", models.DateTimeField(null=True)),
                (
                    "item",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="leases",
                        to="crowdchat_annotation.item",
                    ),
                ),
                (
                    "participation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="leases",
                        to="crowdchat_studies.participation",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="crowdchat_studies.studyversion",
                    ),
                ),
                (
                    "worker",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="crowdchat_studies.worker",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("state", "held")), fields=["deadline"], name="lease_deadline"
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("item", "worker"), name="item_once_per_worker"),
                    models.UniqueConstraint(
                        condition=models.Q(("state", "held")),
                        fields=("participation",),
                        name="one_item_at_a_time",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Sighting",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("topic", models.BigIntegerField()),
                (
                    "worker",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="crowdchat_studies.worker",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("worker", "topic"), name="sighting_once")],
            },
        ),
        migrations.AddConstraint(
            model_name="taskset",
            constraint=models.UniqueConstraint(fields=("study", "name"), name="task_set_once_per_study"),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("places__gt", 0)), fields=["task_set", "lot"], name="item_with_places"
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("is_gold", True)), fields=["task_set", "lot"], name="item_of_gold"
            ),
        ),
        migrations.AddConstraint(
            model_name="verdict",
            constraint=models.UniqueConstraint(fields=("task_set", "worker"), name="verdict_once"),
        ),
    ]
