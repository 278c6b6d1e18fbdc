from celery import shared_task

from lobby.actions.turns import play_practice_turn


@shared_task(name="crowdchat.lobby.practice_turn")  # type: ignore[untyped-decorator]
def practice_turn(room_id: int) -> None:
    play_practice_turn(room_id)
