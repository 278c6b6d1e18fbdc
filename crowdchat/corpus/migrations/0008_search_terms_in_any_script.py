from django.db import migrations

# The ticker makes their search terms and flags again. Those of plain ASCII text have not changed.
SCREEN_AGAIN = r"""
UPDATE crowdchat_corpus_conversation SET is_screened = false
WHERE id IN (SELECT conversation_id FROM crowdchat_corpus_screening WHERE terms::text ~ '[^\x01-\x7f]')
"""


class Migration(migrations.Migration):
    dependencies = [("crowdchat_corpus", "0007_choices")]

    operations = [migrations.RunSQL(SCREEN_AGAIN, migrations.RunSQL.noop, elidable=True)]
