import logging
import re

_PERSONAL_PATH = re.compile(r"(/p/|/ws/\w+/)[\w.-]{32,}")


class TokenHidingFormatter(logging.Formatter):
    """A personal link opens its participation, so logs must not hold one."""

    def format(self, record: logging.LogRecord) -> str:
        return _PERSONAL_PATH.sub(r"\1TOKEN", super().format(record))
