import threading
from typing import Any

from celery import shared_task
from celery.signals import worker_ready
from django.conf import settings

from crowdchat.runtime.processes.child import ON_DEMAND
from lobby.actions.turns import play_practice_turn
from lobby.hosting import keep_loaded, reply_in


@shared_task(name="crowdchat.lobby.practice_turn")  # type: ignore[untyped-decorator]
def practice_turn(room_id: int) -> None:
    play_practice_turn(room_id)


@shared_task(name="crowdchat.lobby.model_turn", queue=settings.CROWDCHAT_PARTNER_QUEUE)  # type: ignore[untyped-decorator]
def model_turn(room_id: int, number: int) -> None:
    reply_in(room_id, number)


@worker_ready.connect  # type: ignore[untyped-decorator]
def _start_loading(sender: Any, **details: Any) -> None:
    if settings.CROWDCHAT_PARTNER_QUEUE in sender.app.amqp.queues.consume_from:
        threading.Thread(
            target=keep_loaded, args=[sender.hostname.startswith(ON_DEMAND)], daemon=True
        ).start()
