"""Limits on how often something may happen."""


class TokenBucket:
    """Allows `rate` a second, and `size` at once. What is refused runs up a debt."""

    def __init__(self, rate: float, size: float, now: float) -> None:
        self.rate = rate
        self.size = self.tokens = size
        self.debt = 0.0
        self.filled_at = now

    def take(self, now: float) -> bool:
        earned = (now - self.filled_at) * self.rate
        self.filled_at = now
        self.tokens = min(self.size, self.tokens + earned)
        self.debt = max(0.0, self.debt - earned)
        if self.tokens < 1:
            self.debt += 1
            return False
        self.tokens -= 1
        return True

    @property
    def flooded(self) -> bool:
        return self.debt > self.size
