"""The report as tables: for the terminal, CSV, Markdown and LaTeX."""

import csv
import io
from collections.abc import Callable

from crowdchat.corpus.formats.table import defuse
from crowdchat.runtime.terminal import counted
from evaluation.reports.human import GROUPED_BY, LIVE, Report
from evaluation.reports.layout import (
    Table,
    aligned,
    interval,
    latex_table,
    latex_text,
    markdown_table,
    markdown_text,
    printable,
)

SIGNIFICANT = 0.05
FEW = 5


def panels(scores: Report) -> list[tuple[str, Report]]:
    """Each task, split and criterion with its label; or the whole, if there is only one."""
    labelled = [(", ".join(filter(None, map(group.get, GROUPED_BY))), group) for group in scores["groups"]]
    return [(label or "Unlabelled", group) for label, group in labelled] or [("Mean rating", scores)]


def systems_in(scores: Report) -> list[str]:
    return list(dict.fromkeys(name for each in (scores, *scores["groups"]) for name in each["systems"]))


def as_text(report: Report) -> str:
    before = dict(panels(report["unfiltered"]))
    parts = []
    for label, scores in panels(report):
        table = [
            [
                "System",
                "Mean",
                "95% interval",
                "Ratings",
                *(["All raters"] if report["excluded"] else []),
                "Beats",
            ]
        ]
        for system, found in scores["systems"].items():
            unfiltered = [f"{before[label]['systems'][system]['mean']:.2f}"] if report["excluded"] else []
            row = [system, f"{found['mean']:.2f}", interval(found), f"{found['n']:,}", *unfiltered]
            table.append([*row, _beaten(scores, system)])
        parts.append(f"{label}\n{aligned(table)}\n{_agreement(scores, before[label])}")
    if report["comparisons"]:
        parts.append("Beats: rated higher in a paired test, at p < 0.05 after Holm's correction.")
    if any(min(scores["raters"], scores["items"]) < FEW for _, scores in panels(report)):
        parts.append(
            f"A table here has fewer than {FEW} raters or items, too few for its intervals to mean much."
        )
    parts.append(
        "\n".join(
            [_verdict_count(report), *(f"  {printable(r)}: {why}." for r, why in report["excluded"].items())]
        )
    )
    return "\n\n".join(parts)


def as_markdown(report: Report) -> str:
    parts = [
        "# Human ratings",
        score_caption(report),
        markdown_table(score_grid(report, markdown_text, "**{}**".format)),
    ]
    if report["excluded"]:
        reasons = [[markdown_text(rater), reason] for rater, reason in report["excluded"].items()]
        parts += [
            "## With every rater",
            markdown_table(score_grid(report["unfiltered"], markdown_text, "**{}**".format)),
        ]
        parts += ["## Excluded raters", markdown_table([["Rater", "Reason"], *reasons])]
    before = dict(panels(report["unfiltered"]))
    for label, scores in panels(report):
        tests = [
            [
                markdown_text(each["a"]),
                markdown_text(each["b"]),
                f"{each['difference']:.2f}",
                interval(each),
                _p(each["p_holm"]),
            ]
            for each in scores["comparisons"]
        ]
        parts += [f"## {markdown_text(label)}: agreement and paired tests", _agreement(scores, before[label])]
        parts += (
            [markdown_table([["Higher", "Lower", "Difference", "95% interval", "p (Holm)"], *tests])]
            if tests
            else []
        )
    return "\n\n".join(parts) + "\n"


def as_latex(report: Report) -> str:
    return latex_table(score_grid(report, latex_text, "\\textbf{{{}}}".format), score_caption(report))


def as_csv(report: Report, of: str) -> str:
    """`of` is "systems" or "comparisons"."""
    figures = ["system", "mean", "low", "high", "n"]
    if of == "comparisons":
        figures = ["a", "b", "difference", "low", "high", "p", "p_holm"]
    text = io.StringIO()
    writer = csv.DictWriter(text, ["raters", *GROUPED_BY, *figures])
    writer.writeheader()
    for raters, whole in (("kept", report), ("all", report["unfiltered"])):
        for _, scores in panels(whole):
            group = {"raters": raters} | {column: scores.get(column, "") for column in GROUPED_BY}
            systems = [{"system": system, **found} for system, found in scores["systems"].items()]
            for row in systems if of == "systems" else scores["comparisons"]:
                writer.writerow(
                    {key: defuse(v) if isinstance(v, str) else v for key, v in (group | row).items()}
                )
    return "\ufeff" + text.getvalue()


def score_grid(scores: Report, escape: Callable[[str], str], bold: Callable[[str], str]) -> Table:
    """Systems down the side, and tasks and splits across."""
    columns = panels(scores)
    table = [["System", *(escape(label) for label, _ in columns)]]
    for system in systems_in(scores):
        row = [escape(system)]
        for _, group in columns:
            if found := group["systems"].get(system):
                is_best = found["mean"] == max(each["mean"] for each in group["systems"].values())
                mean = f"{found['mean']:.2f}"
                row.append(f"{bold(mean) if is_best else mean} {interval(found)}")
            else:
                row.append("--")
        table.append(row)
    return table


def score_caption(report: Report) -> str:
    live = [group["ratings"] for group in report["groups"] if group["task"] == LIVE]
    besides = (
        f" Besides those, {counted(sum(live), 'rating')} of whole chats"
        if len(live) < len(report["groups"])
        else " They are of whole chats"
    )
    return (
        "Mean ratings, with 95% intervals that allow for both items and raters; "
        "the highest in each column is bold. "
        f"{counted(report['ratings'], 'rating')} of {counted(report['items'], 'item')} "
        f"by {counted(report['raters'], 'rater')}, "
        f"with {len(report['excluded']):,} excluded."
    ) + (f"{besides}, from 1 to 5, each by the worker who held it." if live else "")


def _beaten(scores: Report, system: str) -> str:
    lower = [each for each in scores["comparisons"] if each["a"] == system]
    beaten = [each["b"] for each in lower if each["p_holm"] is not None and each["p_holm"] < SIGNIFICANT]
    if len(beaten) > 2 and beaten == [each["b"] for each in lower[-len(beaten) :]]:
        return f"{beaten[0]} and all below it"
    return ", ".join(beaten)


def _agreement(scores: Report, unfiltered: Report) -> str:
    if scores.get("task") == LIVE:
        return "Each chat is rated by its own worker, so there is no agreement to measure."
    if scores["alpha"] is None:
        return "Krippendorff's alpha is undefined: no two raters share a candidate, or all ratings are equal."
    changed = unfiltered["alpha"] not in (None, scores["alpha"])
    before = f" ({unfiltered['alpha']:.3f} with every rater)" if changed else ""
    return f"Ordinal Krippendorff's alpha: {scores['alpha']:.3f}{before}."


def _verdict_count(report: Report) -> str:
    count = f"Excluded {len(report['excluded']):,} of {report['unfiltered']['raters']:,} raters."
    undecided = len(report["undecided"])
    return count + (f" {undecided:,} were kept with too little evidence for a verdict." if undecided else "")


def _p(p: float | None) -> str:
    return "--" if p is None else "below 0.001" if p < 0.001 else f"{p:.3f}"
