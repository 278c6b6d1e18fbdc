import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("crowdchat_studies", "0004_console_and_pipeline"),
    ]

    operations = [
        migrations.CreateModel(
            name="LogEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("account", models.TextField()),
                ("study", models.CharField(default="", max_length=64)),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
            ],
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="crowdchat_studies.study",
                    ),
                ),
                ("figures", models.JSONField(null=True)),
                ("counted_at", models.DateTimeField(null=True)),
                ("rests_until", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("is_wanted", models.BooleanField(default=True)),
                ("called_at", models.DateTimeField(null=True)),
            ],
        ),
    ]
