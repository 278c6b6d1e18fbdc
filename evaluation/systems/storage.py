"""The files of models and checkpoints, in Django's storage."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage, storages

from crowdchat.errors import InputError
from crowdchat.files import replacing
from evaluation.systems.baselines.model_file import ModelFile


def store_file(file: ModelFile, folder: str) -> str:
    """Store the file under a new name, which nothing refers to until it is whole."""
    name = f"{folder}/{uuid.uuid4().hex}.safetensors"
    with _local_path(name) as (path, is_copy):
        path.parent.mkdir(parents=True, exist_ok=True)
        file.save(path)
        with path.open("rb") as written:
            if is_copy:
                default_storage.save(name, File(written))
            else:
                os.fsync(written.fileno())
    return name


def load_file(name: str) -> ModelFile:
    with _local_path(name) as (path, is_copy):
        if is_copy:
            copy_out(name, path)
        return ModelFile.load(path)


def copy_out(name: str, out: Path) -> None:
    if not default_storage.exists(name):
        raise InputError(f"{name} is missing from the storage; restore it, or train again.")
    with default_storage.open(name) as stored, replacing(out) as copy:
        shutil.copyfileobj(stored, copy)


@contextmanager
def _local_path(name: str) -> Iterator[tuple[Path, bool]]:
    """safetensors works on paths, so a bucket's file passes through a copy."""
    if isinstance(storages["default"], FileSystemStorage):
        yield Path(default_storage.path(name)), False
    else:
        with tempfile.TemporaryDirectory(prefix="crowdchat-model-") as folder:
            yield Path(folder, "model.safetensors"), True
