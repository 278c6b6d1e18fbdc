"""The lobby's part in a redaction or a withdrawal: reports, and a chat that is still running."""

from crowdchat.corpus.models import Conversation
from crowdchat.studies.erasure import ErasureHandler, LockOrder, Rewriting, rewrite_rows
from crowdchat.studies.models import Participation, Worker
from lobby.actions.rooms import leave_room
from lobby.models import Report, Seat


class ChatErasure(ErasureHandler):
    locks = LockOrder.ROOMS

    def redact(self, conversation: Conversation, rewriting: Rewriting) -> int:
        reports = Report.objects.filter(seat__room__conversation=conversation)
        return rewrite_rows(reports, "details", rewriting.of_line)

    def interrupt(self, participation: Participation) -> None:
        for seat in Seat.objects.filter(attendance=participation.pk, occupied=True):
            leave_room(participation.pk, seat.room_id)

    def forget(self, worker: Worker, rewriting: Rewriting) -> dict[str, list[str]]:
        seats = Seat.objects.filter(attendance__participation__worker=worker)
        Report.objects.filter(seat__in=seats).delete()
        # A partner's report may quote them.
        Report.objects.filter(seat__room__in=seats.values("room")).update(details="")
        return {}
