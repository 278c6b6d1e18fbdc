"""A training job's losses, laid out for the console's small chart."""

from collections.abc import Mapping, Sequence
from typing import Any

LEFT, RIGHT, TOP, BOTTOM = 40, 310, 12, 122
_LINES = {"training": "loss", "validation": "validation_loss"}


def loss_curves(history: Sequence[Mapping[str, Any]]) -> dict[str, Any] | None:
    series = {
        name: [epoch[key] for epoch in history if epoch[key] is not None] for name, key in _LINES.items()
    }
    if len(history) < 2:
        return None
    every = [loss for losses in series.values() for loss in losses]
    low, high = min(every), max(every)

    def point(epoch: int, loss: float) -> str:
        across, up = epoch / (len(history) - 1), (loss - low) / (high - low or 1)
        return f"{LEFT + across * (RIGHT - LEFT):.1f},{BOTTOM - up * (BOTTOM - TOP):.1f}"

    lines = [
        {"name": name, "last": losses[-1], "points": " ".join(point(*each) for each in enumerate(losses))}
        for name, losses in series.items()
        if losses
    ]
    return {"low": low, "high": high, "epochs": len(history), "lines": lines}
