from crowdchat.celery import app
from crowdchat.runtime.processes import process_health


@app.task(name="crowdchat.runtime.pulse")  # type: ignore[untyped-decorator]
def take_pulse() -> None:
    """Sent by the ticker, so it shows that the broker works too."""
    process_health.record_pulse(process_health.CELERY)
