from django.db import migrations, models

STATES = ("queued", "running", "done", "failed", "cancelled")


class Migration(migrations.Migration):
    dependencies = [
        ("crowdchat_runtime", "0005_failures_to_store"),
        ("crowdchat_evaluation", "0002_console_and_pipeline"),  # which knows the model by its first name
    ]

    operations = [
        migrations.AlterModelTable("errand", "crowdchat_runtime_errand"),
        migrations.RenameModel("Errand", "ConsoleJob"),
        migrations.AddField("consolejob", "stalls", models.PositiveIntegerField(default=0)),
        migrations.AddField("consolejob", "step", models.TextField(default="")),
        migrations.AlterField(
            "consolejob",
            "state",
            models.CharField(
                choices=[(each, each.title()) for each in STATES], default="queued", max_length=16
            ),
        ),
    ]
