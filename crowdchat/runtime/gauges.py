from collections.abc import Mapping
from typing import NamedTuple


class Gauge(NamedTuple):
    """What an app adds to /metrics, by the functions that CROWDCHAT_GAUGES names."""

    name: str
    meaning: str
    by_study: Mapping[str, float]
