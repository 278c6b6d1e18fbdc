from django.db import migrations

# Launching used to clear every stage, so a study that is under way must not stop to ask.
CLEAR_EVERY_STAGE = """
    UPDATE crowdchat_studies_study
    SET go_ahead = '["chat", "best", "references", "candidates", "rating", "context", "frames"]'
    WHERE state <> 'draft'
"""


class Migration(migrations.Migration):
    dependencies = [("crowdchat_studies", "0004_console_and_pipeline")]
    operations = [migrations.RunSQL(CLEAR_EVERY_STAGE, migrations.RunSQL.noop, elidable=True)]
