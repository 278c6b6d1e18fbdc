"""The seeded fault injector: which call goes wrong, and how."""

import random
import threading
from collections import Counter
from collections.abc import Mapping

THROTTLED, FAILED, REQUEST_LOST = "throttled", "failed", "request_lost"  # the service does nothing
REPLY_LOST, FAILED_AFTER_ACTING = "reply_lost", "failed_after_acting"
USUAL_RATES = {
    THROTTLED: 0.05,
    FAILED: 0.005,
    REQUEST_LOST: 0.005,
    REPLY_LOST: 0.05,
    FAILED_AFTER_ACTING: 0.01,
}


class Faults:
    """Each kind of event draws from a stream of its own, so timing does not change what the nth one meets."""

    def __init__(self, seed: int = 0, rates: Mapping[str, float] | None = None) -> None:
        self.seed, self.rates = seed, dict(rates or {})
        self.counts: Counter[str] = Counter()
        self._planned: dict[str, list[str]] = {}
        self._streams: dict[str, random.Random] = {}
        self._lock = threading.Lock()

    def plan(self, event: str, *kinds: str) -> None:
        """These meet the next such events, in order; "" lets one pass."""
        self._planned.setdefault(event, []).extend(kinds)

    def stop(self) -> None:
        self.rates, self._planned = {}, {}

    def draw(self, event: str, kinds: tuple[str, ...] = tuple(USUAL_RATES)) -> str:
        """One of `kinds`, or "" for no fault."""
        with self._lock:
            if planned := self._planned.get(event):
                kind = planned.pop(0)
            else:
                rates = [self.rates.get(each, 0) for each in kinds]
                if event not in self._streams:
                    self._streams[event] = random.Random(f"{self.seed}:{event}")
                [kind] = self._streams[event].choices([*kinds, ""], [*rates, max(0, 1 - sum(rates))])
            if kind:
                self.counts[kind] += 1
            return kind
