import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("crowdchat_corpus", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Reference",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("task", models.CharField(max_length=16)),
                ("speaker", models.TextField()),
                ("text", models.TextField()),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.RemoveConstraint(
            model_name="image",
            name="image_once_per_dataset",
        ),
        migrations.AddField(
            model_name="conversation",
            name="fingerprint",
            field=models.CharField(max_length=64, null=True),
        ),
        migrations.AddField(
            model_name="dataset",
            name="collected",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="image",
            name="split",
            field=models.CharField(default="", max_length=16),
        ),
        migrations.AlterField(
            model_name="conversation",
            name="origin",
            field=models.CharField(
                choices=[
                    ("people", "People"),
                    ("practice", "Practice"),
                    ("rehearsal", "Rehearsal"),
                    ("imported", "Imported"),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="conversation",
            name="started_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AlterField(
            model_name="conversation",
            name="study_version",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AlterField(
            model_name="image",
            name="picture",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="images",
                to="crowdchat_corpus.picture",
            ),
        ),
        migrations.AddConstraint(
            model_name="conversation",
            constraint=models.UniqueConstraint(fields=("dataset", "fingerprint"), name="row_imported_once"),
        ),
        migrations.AddConstraint(
            model_name="image",
            constraint=models.UniqueConstraint(
                fields=("dataset", "fingerprint"), name="image_once_per_fingerprint"
            ),
        ),
        migrations.AddField(
            model_name="reference",
            name="conversation",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="references",
                to="crowdchat_corpus.conversation",
            ),
        ),
    ]
