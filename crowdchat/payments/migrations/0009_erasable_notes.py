from django.db import migrations

GUARD = """
CREATE OR REPLACE FUNCTION crowdchat_refuse_ledger_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'UPDATE' AND to_jsonb(NEW) - 'note' = to_jsonb(OLD) - 'note' THEN
        RETURN NEW;
    END IF;
    RAISE integrity_constraint_violation USING MESSAGE = 'The ledger is append-only; add a correcting entry.';
END $$;
"""
EARLIER_GUARD = """
CREATE OR REPLACE FUNCTION crowdchat_refuse_ledger_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE integrity_constraint_violation USING MESSAGE = 'The ledger is append-only; add a correcting entry.';
END $$;
"""


class Migration(migrations.Migration):
    """A note can quote words that are later redacted or withdrawn, so it alone may change."""

    dependencies = [("crowdchat_payments", "0008_floors")]
    operations = [migrations.RunSQL([GUARD], [EARLIER_GUARD])]
