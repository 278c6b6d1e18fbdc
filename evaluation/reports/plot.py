"""Each system's mean and interval, in a panel for each task, split and criterion."""

import io
import textwrap
import warnings
from collections.abc import Callable
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from evaluation.reports.tables import Panels, pooled_panels, split_panels, systems_in, with_every_rater
from evaluation.scoring.ratings import Report

PANELS_ACROSS = 4
TITLE_WIDTH = 34  # characters
ACCENT, GREY = "#12695f", "#7d8783"
# Names are not TeX, and the same scores give the same bytes.
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "svg.hashsalt": "crowdchat",
    "pdf.fonttype": 42,
    "font.size": 9,
}
_UNDATED: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


def drawn(name: str, make: Callable[[], Figure]) -> dict[str, bytes]:
    """A figure in each format, by file name."""
    files = {}
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = make()
        for format, metadata in _UNDATED.items():
            figure.savefig(data := io.BytesIO(), format=format, metadata=metadata, dpi=150)
            files[f"{name}.{format}"] = data.getvalue()
    return files


def draw_scores(report: Report) -> dict[str, bytes]:
    files = drawn("scores", lambda: _figure(report, pooled_panels(report)))
    if by_split := split_panels(report):
        files |= drawn("scores_by_split", lambda: _figure(report, by_split))
    return files


def _figure(report: Report, shown: Panels) -> Figure:
    systems = systems_in(shown)
    down = -(-len(shown) // PANELS_ACROSS)
    across = -(-len(shown) // down)
    figure = Figure(
        figsize=(2 + 2.8 * across, min(200, down * (1.2 + 0.26 * len(systems)))), layout="constrained"
    )
    is_one_scale = len({tuple(table["scale"]) for _, table in shown}) == 1
    grid = figure.subplots(down, across, sharex=is_one_scale, sharey=True, squeeze=False).ravel()
    for axes, (label, scores) in zip(grid, shown, strict=False):
        for system, found in scores["systems"].items():
            place = systems.index(system)
            if found["low"] is not None:
                axes.hlines(place, found["low"], found["high"], color=ACCENT)
            axes.plot(found["mean"], place, "o", color=ACCENT, markersize=5, label="Mean and 95% interval")
            if report["excluded"]:
                unfiltered = with_every_rater(report, scores)["systems"][system]["mean"]
                axes.plot(unfiltered, place, "x", color=GREY, markersize=5, label="With every rater")
        if None not in scores["scale"] and (span := scores["scale"][1] - scores["scale"][0]):
            axes.set_xlim(scores["scale"][0] - span / 30, scores["scale"][1] + span / 30)
        axes.set_title(textwrap.fill(label, TITLE_WIDTH, max_lines=3, placeholder="…"), loc="left")
        axes.set_yticks(range(len(systems)), [system[:40] for system in systems])
        axes.set_ylim(len(systems) - 0.5, -0.5)
        axes.set_xlabel("Rating")
        axes.tick_params(labelbottom=True)
        axes.grid(axis="x", color="#e3e6e2")
        axes.spines[["top", "right"]].set_visible(False)
    for axes in grid[len(shown) :]:
        axes.remove()
    marks, meanings = grid[0].get_legend_handles_labels()
    legend = dict(zip(meanings, marks, strict=True))
    figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=2, frameon=False)
    return figure
