from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("crowdchat_evaluation", "0009_erase_outputs_of_withdrawn_chats"),
        ("crowdchat_runtime", "0006_console_jobs"),
    ]

    operations = [
        migrations.RenameField("reportset", "errand", "console_job"),
        migrations.AlterField("job", "kind", models.CharField(max_length=32)),
    ]
