from crowdchat.console.tabs import TABS, Tab
from crowdchat.runtime.gauges import GAUGES
from crowdchat.studies.stages import STAGES
from lobby.queries.watching import gauges
from lobby.stage import ChatStage

STAGES.add(ChatStage())
TABS.add(Tab(30, "Reports", "lobby_console:reports", [ChatStage.name]))
GAUGES.add(gauges)
