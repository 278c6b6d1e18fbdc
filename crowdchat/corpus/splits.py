"""Dividing a dataset by image, so that no picture is in two splits."""

from collections import Counter
from collections.abc import Collection, Mapping
from hashlib import sha256

SPLITS = ("train", "validation", "test")
VALIDATION_SHARE = 0.4  # of what is not for training, as in the paper
_SPELLINGS = {
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "dev": "validation",
    "testing": "test",
}


def split_named(written: str) -> str:
    name = written.strip().lower()
    if (name := _SPELLINGS.get(name, name)) not in SPLITS:
        raise ValueError(f'"{written[:40]}" is not train, validation or test')
    return name


def deal_splits(
    keys: Collection[str], settled: Mapping[str, str], train_share: float, seed: int
) -> dict[str, str]:
    """A split for each key that has none, bringing the whole as near to the shares as can be."""
    rest = 1 - train_share
    shares = dict(
        zip(SPLITS, (train_share, rest * VALIDATION_SHARE, rest * (1 - VALIDATION_SHARE)), strict=True)
    )
    counts = Counter(settled.values())
    open_to = [split for split in SPLITS if shares[split]]
    unsettled = set(keys) - set(settled)
    total = len(unsettled) + sum(counts[split] for split in open_to)
    dealt = {}
    for key in sorted(unsettled, key=lambda key: sha256(f"{seed}:{key}".encode()).digest()):
        dealt[key] = max(open_to, key=lambda split: shares[split] * total - counts[split])
        counts[dealt[key]] += 1
    return dealt
