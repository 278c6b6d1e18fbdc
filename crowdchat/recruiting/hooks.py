from crowdchat.recruiting.erasure import ParticipationErasure
from crowdchat.recruiting.queries import gauges
from crowdchat.runtime.gauges import GAUGES
from crowdchat.studies.erasure import ERASURE_HANDLERS

GAUGES.add(gauges)
ERASURE_HANDLERS.add(ParticipationErasure())
