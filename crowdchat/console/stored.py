from crowdchat.console.models import LogEntry, Tally
from crowdchat.studies.stored_text import declare

declare(LogEntry, "account study text form_key led_to")
declare(Tally, "figures")
