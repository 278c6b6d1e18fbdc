from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("crowdchat_lobby", "0002_recruiting"),
    ]

    operations = [
        migrations.AddField(
            model_name="report",
            name="outcome",
            field=models.CharField(
                choices=[("upheld", "Upheld"), ("dismissed", "Dismissed")], default="", max_length=16
            ),
        ),
    ]
