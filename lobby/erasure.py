"""The lobby's part in a withdrawal: their own reports, and a chat that is still running."""

from crowdchat.studies.erasure import ErasureHandler, LockOrder, Rewriting
from crowdchat.studies.models import Participation, Worker
from lobby.actions.rooms import leave_room
from lobby.models import Report, Seat


class ChatErasure(ErasureHandler):
    locks = LockOrder.ROOMS

    def interrupt(self, participation: Participation) -> None:
        for seat in Seat.objects.filter(attendance=participation.pk, occupied=True):
            leave_room(participation.pk, seat.room_id)

    def forget(self, worker: Worker, rewriting: Rewriting) -> dict[str, list[str]]:
        Report.objects.filter(seat__attendance__participation__worker=worker).delete()
        return {}
