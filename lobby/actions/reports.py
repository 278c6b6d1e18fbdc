"""A researcher's word on a worker's report. Pay is never touched."""

from django.db import transaction

from crowdchat.corpus.models import Conversation
from crowdchat.studies.actions.review import review_conversation
from lobby.models import Report


@transaction.atomic
def handle_report(report: Report, outcome: Report.Outcome) -> None:
    """One that is upheld takes its conversation out of the dataset."""
    if outcome == Report.Outcome.UPHELD and (conversation_id := report.seat.room.conversation_id):
        review_conversation(conversation_id, Conversation.Review.EXCLUDED)
    Report.objects.filter(pk=report.pk).update(outcome=outcome)
