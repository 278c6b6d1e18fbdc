from crowdchat.console.tabs import TABS, Tab
from crowdchat.studies.erasure import ERASURE_HANDLERS
from crowdchat.studies.stages import STAGES
from evaluation.candidates.stage import CandidateStage
from evaluation.erasure import ImportedErasure, ModelErasure
from evaluation.release.stage import ReportStage

STAGES.add(CandidateStage())
STAGES.add(ReportStage())
ERASURE_HANDLERS.add(ModelErasure())
ERASURE_HANDLERS.add(ImportedErasure())
TABS.add(Tab(60, "Models", "evaluation_console:jobs", [CandidateStage.name]))
TABS.add(Tab(80, "Results", "evaluation_console:results"))
