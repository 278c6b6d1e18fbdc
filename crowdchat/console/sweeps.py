"""The ticker's work for the console."""

from datetime import UTC, datetime, timedelta

from crowdchat.background.console_jobs import start_console_workers
from crowdchat.background.dispatch import CALL_AGAIN_AFTER, claim_call
from crowdchat.console.models import Tally
from crowdchat.console.tasks import recount_study, screen_conversations, to_be_screened
from crowdchat.runtime.clock import SLOW_SWEEPS, Tick

SCREEN_EVERY = timedelta(seconds=2)
_screened_at = [datetime.min.replace(tzinfo=UTC)]


@SLOW_SWEEPS.add
def call_for_screening(tick: Tick) -> None:
    if tick.now - _screened_at[0] >= SCREEN_EVERY:
        _screened_at[0] = tick.now
        if to_be_screened().exists():
            screen_conversations.apply_async(expires=CALL_AGAIN_AFTER.total_seconds(), retry=False)


@SLOW_SWEEPS.add
def call_for_tallies(tick: Tick) -> None:
    due = Tally.objects.filter(is_wanted=True, rests_until__lte=tick.now)
    for study_id in due.exclude(called_at__gt=tick.now - CALL_AGAIN_AFTER).values_list("pk", flat=True):
        if claim_call(due.filter(pk=study_id), tick):
            recount_study.apply_async([study_id], retry=False)


SLOW_SWEEPS.add(start_console_workers)
