"""The shape of `scores.json`."""

from typing import NotRequired, TypedDict

from crowdchat.corpus.tables.columns import ColumnsRead


class SystemScore(TypedDict):
    mean: float
    low: float | None
    high: float | None
    n: int


class Comparison(TypedDict):
    a: str
    b: str
    difference: float
    low: float | None
    high: float | None
    p: float | None
    p_holm: float | None


class Counts(TypedDict):
    ratings: int
    raters: int
    items: int


class Figures(Counts):
    systems: dict[str, SystemScore]
    comparisons: list[Comparison]
    alpha: float | None


class ScoreTable(Figures):
    task: str
    split: NotRequired[str]  # absent where the splits are pooled
    criterion: str
    splits: list[str]
    scale: list[float | None]


class ScoreTables(Figures):
    """Its own systems, comparisons and alpha are those of the only table, and empty if there are several."""

    overall: list[ScoreTable]
    groups: list[ScoreTable]


class Report(ScoreTables):
    excluded: dict[str, str]
    undecided: dict[str, str]
    unfiltered: ScoreTables
    scale: list[float | None] | None
    confidence: float
    format_version: int
    filter: str


class FileReport(Report):
    missing: int
    rejected: int
    repeated: int
    columns: ColumnsRead
