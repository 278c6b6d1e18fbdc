from decimal import Decimal

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("crowdchat_studies", "0002_several_stages"),
    ]

    operations = [
        migrations.AddField(
            model_name="participation",
            name="base_reward",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="participation",
            name="began_work_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="participation",
            name="fee_rate",
            field=models.DecimalField(decimal_places=6, default=Decimal("0"), max_digits=9),
        ),
        migrations.AddField(
            model_name="participation",
            name="last_call_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="participation",
            name="took_part",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="worker",
            name="blocked_for",
            field=models.TextField(default=""),
        ),
        migrations.AlterField(
            model_name="participation",
            name="outcome",
            field=models.CharField(
                choices=[
                    ("done", "Done"),
                    ("no_partner", "No Partner"),
                    ("no_consent", "No Consent"),
                    ("failed_quiz", "Failed Quiz"),
                    ("left_early", "Left Early"),
                ],
                default="",
                max_length=16,
            ),
        ),
    ]
