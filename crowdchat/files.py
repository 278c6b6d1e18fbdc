import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from crowdchat.errors import InputError


@contextmanager
def replacing(out: Path, *, private: bool = False) -> Iterator[IO[bytes]]:
    """Write a file that --out names, whole or not at all."""
    try:
        if out.exists() and not out.is_file():  # a pipe or a device is written to, never replaced
            with out.open("wb") as file:
                yield file
            return
        target = out.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.{os.getpid()}.part")
        try:
            draft.touch(0o600 if private else 0o666)
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{out} cannot be written ({error.strerror}); choose another --out.") from error
