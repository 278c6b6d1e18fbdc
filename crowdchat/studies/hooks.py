from crowdchat.studies.erasure import ERASURE_HANDLERS
from crowdchat.studies.option_erasure import OptionErasure
from crowdchat.studies.stored_text import DeclaredErasure

ERASURE_HANDLERS.add(OptionErasure())
ERASURE_HANDLERS.add(DeclaredErasure())
