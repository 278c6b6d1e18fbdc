"""How often a marketplace is asked. Every wait is a number of polls, so that rehearsals can run fast."""

from datetime import timedelta

from django.conf import settings

LONGEST_WAIT_POLLS = 240


def polls(count: float) -> timedelta:
    return timedelta(seconds=count * settings.CROWDCHAT_POLL_SECONDS)


def back_off(failures: int, longest_polls: int = LONGEST_WAIT_POLLS) -> timedelta:
    return polls(min(longest_polls, 2 ** min(failures, 20) / 2))
