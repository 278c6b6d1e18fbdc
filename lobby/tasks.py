from crowdchat.background.workers import PARTNER_QUEUE
from crowdchat.celery import app
from lobby.actions.turns import play_practice_turn
from lobby.hosting import keep_loaded, reply_in


@app.task(name="crowdchat.lobby.practice_turn")  # type: ignore[untyped-decorator]
def practice_turn(room_id: int) -> None:
    play_practice_turn(room_id)


@app.task(name="crowdchat.lobby.model_turn", queue=PARTNER_QUEUE.name)  # type: ignore[untyped-decorator]
def model_turn(room_id: int, number: int) -> None:
    reply_in(room_id, number)


PARTNER_QUEUE.run_in_each_worker(keep_loaded)
