"""Recruiting's part in a withdrawal."""

from crowdchat.errors import InputError, Refusal
from crowdchat.recruiting.actions.entry import end_participation
from crowdchat.studies.erasure import ErasureHandler, LockOrder
from crowdchat.studies.models import Participation


class ParticipationErasure(ErasureHandler):
    locks = LockOrder.PARTICIPATIONS

    def interrupt(self, participation: Participation) -> None:
        try:
            end_participation(participation)
        except Refusal:
            raise InputError("This worker has just been given a partner; try again.") from None
