import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("crowdchat_corpus", "0002_imports_and_references"),
    ]

    operations = [
        migrations.CreateModel(
            name="Screening",
            fields=[
                (
                    "conversation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="screening",
                        serialize=False,
                        to="crowdchat_corpus.conversation",
                    ),
                ),
                ("flags", models.JSONField()),
                (
                    "terms",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), size=None),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Wording",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.BigIntegerField()),
            ],
        ),
        migrations.AddField(
            model_name="conversation",
            name="is_screened",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="conversation",
            name="review",
            field=models.CharField(
                choices=[("accepted", "Accepted"), ("excluded", "Excluded")], default="", max_length=16
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(fields=["dataset", "status", "review", "id"], name="conversation_by_review"),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                condition=models.Q(
                    ("status", "complete"),
                    models.Q(("origin", "practice"), _negated=True),
                    models.Q(("review", "excluded"), _negated=True),
                ),
                fields=["dataset"],
                name="conversation_usable",
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                condition=models.Q(("is_screened", False)),
                fields=["dataset", "id"],
                name="conversation_to_screen",
            ),
        ),
        migrations.AddIndex(
            model_name="reference",
            index=models.Index(fields=["speaker"], name="reference_by_speaker"),
        ),
        migrations.AddIndex(
            model_name="speaker",
            index=models.Index(fields=["pseudonym"], name="speaker_by_pseudonym"),
        ),
        migrations.AddIndex(
            model_name="screening",
            index=django.contrib.postgres.indexes.GinIndex(
                fastupdate=False, fields=["terms"], name="screening_terms"
            ),
        ),
        migrations.AddField(
            model_name="wording",
            name="conversation",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="wordings",
                to="crowdchat_corpus.conversation",
            ),
        ),
        migrations.AddIndex(
            model_name="wording",
            index=models.Index(fields=["digest", "conversation"], name="wording_by_digest"),
        ),
    ]
