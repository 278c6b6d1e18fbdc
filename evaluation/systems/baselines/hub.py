"""Loading pretrained models by their Hugging Face name, or from a folder."""

from collections.abc import Iterator
from contextlib import contextmanager

from transformers.utils import logging

from crowdchat.errors import InputError


@contextmanager
def loading(name: str, kind: str, remedy: str) -> Iterator[None]:
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        yield
    except (OSError, ValueError, ImportError) as error:
        cause = " ".join(str(error).split())[:200].rstrip(".")
        raise InputError(f'"{name}" cannot be loaded as {kind} ({cause}); {remedy}.') from error
