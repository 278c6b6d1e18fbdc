from celery import shared_task

from crowdchat.runtime import pulse


@shared_task(name="crowdchat.runtime.pulse")  # type: ignore[untyped-decorator]
def take_pulse() -> None:
    """Sent by the ticker, so it shows that the broker works too."""
    pulse.record_pulse(pulse.CELERY)
