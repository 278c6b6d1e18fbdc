import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Dataset",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True)),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
            ],
        ),
        migrations.CreateModel(
            name="Picture",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("sha256", models.CharField(max_length=64, unique=True)),
                ("width", models.PositiveIntegerField()),
                ("height", models.PositiveIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Image",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                ("source", models.TextField()),
                ("fingerprint", models.CharField(max_length=64)),
                ("tags", models.JSONField(default=list)),
                ("caption", models.TextField(default="")),
                ("licence", models.TextField(default="")),
                ("credit", models.TextField(default="")),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="images",
                        to="crowdchat_corpus.dataset",
                    ),
                ),
                (
                    "picture",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="images",
                        to="crowdchat_corpus.picture",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Conversation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("public_id", models.TextField()),
                ("protocol", models.CharField(max_length=32)),
                ("study_version", models.PositiveIntegerField()),
                (
                    "origin",
                    models.CharField(
                        choices=[("people", "People"), ("practice", "Practice"), ("rehearsal", "Rehearsal")],
                        max_length=16,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("running", "Running"),
                            ("complete", "Complete"),
                            ("unfinished", "Unfinished"),
                        ],
                        default="running",
                        max_length=16,
                    ),
                ),
                ("reason", models.CharField(default="", max_length=32)),
                ("started_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="conversations",
                        to="crowdchat_corpus.dataset",
                    ),
                ),
                (
                    "image",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="conversations",
                        to="crowdchat_corpus.image",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Speaker",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveSmallIntegerField()),
                ("pseudonym", models.TextField()),
                ("role", models.CharField(max_length=32)),
                ("is_bot", models.BooleanField(default=False)),
                ("rating", models.PositiveSmallIntegerField(null=True)),
                ("comment", models.TextField(default="")),
                ("report", models.CharField(default="", max_length=16)),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="speakers",
                        to="crowdchat_corpus.conversation",
                    ),
                ),
            ],
            options={
                "ordering": ["position"],
            },
        ),
        migrations.CreateModel(
            name="Turn",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("speaker", models.TextField()),
                ("text", models.TextField()),
                ("client_id", models.CharField(max_length=64, null=True)),
                ("sent_at", models.DateTimeField(null=True)),
                ("elapsed_ms", models.BigIntegerField(null=True)),
                ("typing_ms", models.BigIntegerField(null=True)),
                ("keystrokes", models.PositiveIntegerField(null=True)),
                ("pastes", models.PositiveIntegerField(null=True)),
                ("pasted_characters", models.PositiveIntegerField(null=True)),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="turns",
                        to="crowdchat_corpus.conversation",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(fields=["dataset", "id"], name="conversation_in_order"),
        ),
        migrations.AddConstraint(
            model_name="conversation",
            constraint=models.UniqueConstraint(
                fields=("dataset", "public_id"), name="conversation_id_once_per_dataset"
            ),
        ),
        migrations.AddConstraint(
            model_name="image",
            constraint=models.UniqueConstraint(fields=("dataset", "picture"), name="image_once_per_dataset"),
        ),
        migrations.AddConstraint(
            model_name="speaker",
            constraint=models.UniqueConstraint(
                fields=("conversation", "position"), name="speaker_once_per_position"
            ),
        ),
        migrations.AddConstraint(
            model_name="turn",
            constraint=models.UniqueConstraint(
                fields=("conversation", "number"), name="turn_once_per_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="turn",
            constraint=models.UniqueConstraint(
                fields=("conversation", "speaker", "client_id"), name="turn_once_per_send"
            ),
        ),
    ]
