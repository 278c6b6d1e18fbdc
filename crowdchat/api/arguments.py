"""Checking the arguments that Click would check for a command."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from crowdchat.corpus.splits import split_named
from crowdchat.errors import InputError

PathLike = str | os.PathLike[str]
Names = str | float | Iterable[str | float]


def as_path(argument: str, given: PathLike) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"{argument} must be a path, and is a {type(given).__name__}.")
    return Path(given).expanduser()


def as_names(given: Names) -> list[str]:
    """Take one name as a list of one, and not as its letters. A data frame's ids may be numbers."""
    return [str(given)] if isinstance(given, str | int | float) else [str(name) for name in given]


def as_choice(argument: str, given: str, choices: Collection[str]) -> str:
    if (name := str(given).lower()) not in choices:
        raise InputError(f"{argument} is {given!r}; use one of {', '.join(choices)}.")
    return name


def as_split(given: str | None) -> str:
    try:
        return split_named(str(given)) if given else ""
    except ValueError as error:
        raise InputError(f"split {error}; choose one of those.") from None
