from dataclasses import dataclass


@dataclass(frozen=True)
class ReleaseResult:
    """What was released. It loads no Django, since the Python API hands it on."""

    name: str
    conversations: int
    splits: dict[str, dict[str, int]]
    references: int
    out: str
    files: int
    sha256: str  # of SHA256SUMS, and so of the whole
    warnings: list[str]
