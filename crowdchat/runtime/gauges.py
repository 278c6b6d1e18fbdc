from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from crowdchat.hooks import Registry


class Gauge(NamedTuple):
    """What an app adds to /metrics."""

    name: str
    meaning: str
    by_study: Mapping[str, float]


GAUGES = Registry[Callable[[], Iterable[Gauge]]]()
