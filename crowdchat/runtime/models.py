from datetime import timedelta

from django.db import models


class ServiceClock(models.Model):
    """One row, which every web process touches each second. A gap in that is an outage of ours."""

    last_beat_at = models.DateTimeField()
    up_since = models.DateTimeField()
    downtime = models.DurationField(default=timedelta)  # not yet added to deadlines
