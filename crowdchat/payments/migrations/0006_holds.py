import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("crowdchat_payments", "0005_console_and_pipeline"),
        ("crowdchat_studies", "0005_launched_stages_go_ahead"),
    ]

    operations = [
        migrations.CreateModel(
            name="Hold",
            fields=[
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="hold",
                        serialize=False,
                        to="crowdchat_studies.study",
                    ),
                ),
                ("backed_up_at", models.DateTimeField()),
                ("restored_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("lifted_at", models.DateTimeField(null=True)),
            ],
        ),
    ]
