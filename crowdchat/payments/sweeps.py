"""The ticker's work on the budget."""

from datetime import timedelta

from django.db import transaction

from crowdchat.payments.budget import release
from crowdchat.payments.models import Reservation
from crowdchat.runtime.clock import SLOW_SWEEPS, Tick
from crowdchat.studies.stages import stage_named

IDLE_AFTER = timedelta(minutes=20)
MOST_IN_ONE_TICK = 50


@SLOW_SWEEPS.add
def release_idle_reservations(tick: Tick) -> None:
    """A worker who comes back is reserved for again, so this takes nothing from them."""
    idle = Reservation.objects.filter(renewed_at__lt=tick.now - IDLE_AFTER)
    for key in idle.values_list("pk", flat=True)[:MOST_IN_ONE_TICK]:
        with transaction.atomic():
            for reservation in idle.filter(pk=key).select_for_update(no_key=True, skip_locked=True):
                participation = reservation.participation
                if stage_named(participation.stage).pay.is_earning(participation):
                    idle.filter(pk=key).update(renewed_at=tick.now)
                else:
                    release(participation)
