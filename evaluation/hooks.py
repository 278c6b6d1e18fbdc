from crowdchat.console.tabs import TABS, Tab
from crowdchat.studies.stages import STAGES, Stage
from evaluation.release.stage import ReportStage


def _candidate_stage() -> Stage:
    from evaluation.candidates.stage import CandidateStage  # noqa: PLC0415 (the systems load NumPy and Celery)

    return CandidateStage()


STAGES.defer("candidates", _candidate_stage)
STAGES.add(ReportStage())
TABS.add(Tab(60, "Models", "evaluation_console:jobs", ["candidates"]))
TABS.add(Tab(80, "Results", "evaluation_console:results"))
