"""A module for each file format. Each has `write(records, file, shape)`, and some `read(path)`."""

from collections.abc import Sequence
from dataclasses import dataclass

FORMAT_VERSION = 1
EXPORT_FORMATS = ("jsonl", "parquet", "table", "igc", "vqg", "visdial")
IMPORT_FORMATS = (*EXPORT_FORMATS, "release")
DENSE, RANKS = ROUND_FORMATS = ("visdial-dense", "visdial-ranks")  # they add to dialogs that a dataset holds
ENDINGS = {"jsonl": "jsonl", "parquet": "parquet", "visdial": "json", DENSE: "json", RANKS: "json"}  # or csv


@dataclass(frozen=True, eq=False)
class Lists:
    """The head of a VisDial file."""

    version: str = "1.0"
    label: str = ""
    questions: Sequence[str] = ()
    answers: Sequence[str] = ()


@dataclass(frozen=True)
class Shape:
    """What a writer must know before its first record."""

    longest: int = 0
    has_dialogs: bool = False
    has_models: bool = False
    lists: Lists = Lists()
