import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("crowdchat_corpus", "0002_imports_and_references"),
        ("crowdchat_studies", "0001_initial"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="participation",
            name="participation_once_per_assignment",
        ),
        migrations.AlterField(
            model_name="study",
            name="dataset",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="studies",
                to="crowdchat_corpus.dataset",
            ),
        ),
        migrations.AddConstraint(
            model_name="participation",
            constraint=models.UniqueConstraint(
                fields=("study", "worker", "stage", "assignment_id"), name="participation_once_per_stage"
            ),
        ),
        migrations.RunSQL(
            "UPDATE crowdchat_corpus_dataset SET collected = true", migrations.RunSQL.noop, elidable=True
        ),
    ]
