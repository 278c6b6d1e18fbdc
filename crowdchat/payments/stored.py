from crowdchat.payments.models import LedgerEntry, Payout
from crowdchat.studies.stored_text import Reason, declare

declare(LedgerEntry, "key kind currency", note=Reason("participation__worker"))
declare(Payout, "reference listed_as assignment_id problem note")  # its note says how it was paid
