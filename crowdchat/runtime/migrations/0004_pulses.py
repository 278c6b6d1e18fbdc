import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("crowdchat_runtime", "0003_console_and_pipeline"),
    ]

    operations = [
        migrations.CreateModel(
            name="Pulse",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("role", models.CharField(max_length=16)),
                ("version", models.TextField()),
                ("key_mark", models.TextField()),
                ("counters", models.JSONField()),
                ("beat_at", models.DateTimeField()),
            ],
        ),
        migrations.AddField(
            model_name="serviceclock",
            name="listeners",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.IntegerField(), db_default=[], size=None
            ),
        ),
    ]
