from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("crowdchat_annotation", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="item",
            name="retired_for",
            field=models.CharField(default="", max_length=16),
        ),
        migrations.AddField(
            model_name="taskset",
            name="frozen_choice",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="taskset",
            name="stocked_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AlterField(
            model_name="lease",
            name="state",
            field=models.CharField(
                choices=[
                    ("held", "Held"),
                    ("answered", "Answered"),
                    ("surplus", "Surplus"),
                    ("skipped", "Skipped"),
                    ("expired", "Expired"),
                    ("withdrawn", "Withdrawn"),
                ],
                default="held",
                max_length=16,
            ),
        ),
    ]
