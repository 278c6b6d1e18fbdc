from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("crowdchat_studies", "0003_recruiting"),
    ]

    operations = [
        migrations.AddField(
            model_name="study",
            name="go_ahead",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="worker",
            name="was_held_by",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="worker",
            name="withdrew_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddIndex(
            model_name="participation",
            index=models.Index(fields=["study", "id"], name="participation_in_order"),
        ),
    ]
