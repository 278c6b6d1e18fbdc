from django.db import migrations

FILL = """
INSERT INTO crowdchat_payments_reservation (participation_id, study_id, amount, cost, renewed_at)
SELECT one.id, one.study_id, coalesce(sum(entry.amount), 0), coalesce(sum(entry.amount), 0),
       CASE WHEN one.step <> 'finished' THEN now() END
FROM crowdchat_studies_participation one
LEFT JOIN crowdchat_payments_ledgerentry entry ON entry.participation_id = one.id
GROUP BY one.id
ON CONFLICT DO NOTHING
"""


class Migration(migrations.Migration):
    dependencies = [("crowdchat_payments", "0003_recruiting")]
    operations = [migrations.RunSQL([FILL], migrations.RunSQL.noop, elidable=True)]
