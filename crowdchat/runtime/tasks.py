from celery import shared_task

from crowdchat.runtime.processes import process_health


@shared_task(name="crowdchat.runtime.pulse")  # type: ignore[untyped-decorator]
def take_pulse() -> None:
    """Sent by the ticker, so it shows that the broker works too."""
    process_health.record_pulse(process_health.CELERY)
