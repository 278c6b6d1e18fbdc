from django.db import migrations

GUARD = """
CREATE FUNCTION crowdchat_refuse_ledger_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE integrity_constraint_violation USING MESSAGE = 'The ledger is append-only; add a correcting entry.';
END $$;
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE ON crowdchat_payments_ledgerentry
    FOR EACH ROW EXECUTE FUNCTION crowdchat_refuse_ledger_change();
"""


class Migration(migrations.Migration):
    dependencies = [("crowdchat_payments", "0001_initial")]
    operations = [migrations.RunSQL([GUARD], ["DROP FUNCTION crowdchat_refuse_ledger_change() CASCADE"])]
