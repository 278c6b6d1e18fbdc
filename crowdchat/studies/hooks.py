from crowdchat.studies.erasure import ERASURE_HANDLERS
from crowdchat.studies.option_erasure import OptionErasure

ERASURE_HANDLERS.add(OptionErasure())
