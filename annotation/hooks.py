from annotation.kinds import KINDS
from annotation.stage import TaskStage
from crowdchat.console.tabs import TABS, Tab
from crowdchat.studies.stages import STAGES

for name in KINDS:
    STAGES.add(TaskStage(name))
TABS.add(Tab(50, "Raters", "annotation_console:raters", KINDS))
