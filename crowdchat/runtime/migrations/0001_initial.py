import datetime

from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="ServiceClock",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("last_beat_at", models.DateTimeField()),
                ("up_since", models.DateTimeField()),
                ("downtime", models.DurationField(default=datetime.timedelta)),
            ],
        ),
    ]
