from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("crowdchat_lobby", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="attendance",
            name="chatted_ms",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="room",
            name="began_at",
            field=models.DateTimeField(null=True),
        ),
    ]
