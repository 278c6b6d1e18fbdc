from crowdchat.recruiting.queries import gauges
from crowdchat.runtime.gauges import GAUGES

GAUGES.add(gauges)
