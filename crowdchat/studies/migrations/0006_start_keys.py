from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("crowdchat_studies", "0005_launched_stages_go_ahead")]
    operations = [
        migrations.AddField("participation", "start_key", models.CharField(default="", max_length=32)),
    ]
