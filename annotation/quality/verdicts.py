from dataclasses import dataclass, field


@dataclass(frozen=True)
class Verdicts:
    """By rater, with a reason that a person can read. Anyone not named is kept. No rating is deleted."""

    excluded: dict[str, str] = field(default_factory=dict)
    undecided: dict[str, str] = field(default_factory=dict)  # kept, for want of evidence
