import time

from django.db.models import QuerySet

from crowdchat.celery import app
from crowdchat.console.tally import recount
from crowdchat.corpus.models import Conversation
from crowdchat.corpus.screening import screen_some, unscreened
from crowdchat.studies.models import Study

SCREENING_SECONDS = 0.5  # at a stretch, since payments and practice bots wait behind it


def to_be_screened() -> QuerySet[Conversation]:
    """Only a study has pages that search, so a dataset that is just trained on is spared."""
    return unscreened().filter(dataset__in=Study.objects.values("dataset"))


@app.task(name="crowdchat.console.screen")  # type: ignore[untyped-decorator]
def screen_conversations() -> None:
    until = time.monotonic() + SCREENING_SECONDS
    while screen_some(to_be_screened()) and time.monotonic() < until:
        pass


@app.task(name="crowdchat.console.recount")  # type: ignore[untyped-decorator]
def recount_study(study_id: int) -> None:
    recount(study_id)
