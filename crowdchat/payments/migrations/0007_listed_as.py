from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("crowdchat_payments", "0006_holds"),
    ]

    operations = [
        migrations.AddField(
            model_name="payout",
            name="listed_as",
            field=models.TextField(db_default="", default=""),
        ),
    ]
