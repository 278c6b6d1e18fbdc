from django.db import models
from django.db.models.functions import Now

from crowdchat.studies.models import Study


class LogEntry(models.Model):
    """Something that was done in the console. It holds no worker's text and no marketplace id."""

    account = models.TextField()  # by name, so that it outlasts the account
    study = models.CharField(max_length=64, default="")
    text = models.TextField()
    form_key = models.CharField(max_length=64, default="")  # by which the same form is known again
    led_to = models.TextField(default="")  # the path of the page that followed
    created_at = models.DateTimeField(db_default=Now())


class Tally(models.Model):
    """A large study's figures as they were last counted, so that no page has to wait for a count."""

    study = models.OneToOneField(Study, models.CASCADE, primary_key=True, related_name="+")
    figures = models.JSONField(null=True)
    counted_at = models.DateTimeField(null=True)
    rests_until = models.DateTimeField(db_default=Now())
    is_wanted = models.BooleanField(default=True)
    called_at = models.DateTimeField(null=True)
