from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("crowdchat_payments", "0004_reserve_what_was_earned"),
    ]

    operations = [
        migrations.AddField(
            model_name="reservation",
            name="aside",
            field=models.BigIntegerField(db_default=0, default=0),
        ),
    ]
