"""The report as tables: for the terminal, CSV, Markdown and LaTeX. Every name stays text in each."""

import csv
import io
import re
from collections.abc import Callable

from crowdchat.corpus.formats.table import defuse
from crowdchat.runtime.terminal import counted
from evaluation.reports.human import GROUPED_BY, Report

SIGNIFICANT = 0.05
FEW = 5
Table = list[list[str]]  # the first row is the header

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
}


def panels(scores: Report) -> list[tuple[str, Report]]:
    """Each task, split and criterion with its label; or the whole, if there is only one."""
    labelled = [(", ".join(filter(None, map(group.get, GROUPED_BY))), group) for group in scores["groups"]]
    return [(label or "Unlabelled", group) for label, group in labelled] or [("Mean rating", scores)]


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
            row = [system, f"{found['mean']:.2f}", _interval(found), f"{found['n']:,}", *unfiltered]
            table.append([*row, _beaten(scores, system)])
        parts.append(f"{label}\n{_aligned(table)}\n{_agreement(scores, before[label])}")
    if report["comparisons"]:
        parts.append("Beats: rated higher in a paired test, at p < 0.05 after Holm's correction.")
    if any(min(scores["raters"], scores["items"]) < FEW for _, scores in panels(report)):
        parts.append(
            f"A table here has fewer than {FEW} raters or items, too few for its intervals to mean much."
        )
    parts.append(
        "\n".join(
            [_verdict_count(report), *(f"  {_printable(r)}: {why}." for r, why in report["excluded"].items())]
        )
    )
    return "\n\n".join(parts)


def as_markdown(report: Report) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", _printable(text))

    def lay_out(table: Table) -> str:
        header, *rows = (f"| {' | '.join(row)} |" for row in table)
        return "\n".join([header, "|---" * len(table[0]) + "|", *rows])

    parts = ["# Human ratings", _caption(report), lay_out(_grid(report, escape, "**{}**".format))]
    if report["excluded"]:
        reasons = [[escape(rater), reason] for rater, reason in report["excluded"].items()]
        parts += ["## With every rater", lay_out(_grid(report["unfiltered"], escape, "**{}**".format))]
        parts += ["## Excluded raters", lay_out([["Rater", "Reason"], *reasons])]
    before = dict(panels(report["unfiltered"]))
    for label, scores in panels(report):
        tests = [
            [
                escape(each["a"]),
                escape(each["b"]),
                f"{each['difference']:.2f}",
                _interval(each),
                _p(each["p_holm"]),
            ]
            for each in scores["comparisons"]
        ]
        parts += [f"## {escape(label)}: agreement and paired tests", _agreement(scores, before[label])]
        parts += (
            [lay_out([["Higher", "Lower", "Difference", "95% interval", "p (Holm)"], *tests])]
            if tests
            else []
        )
    return "\n\n".join(parts) + "\n"


def as_latex(report: Report) -> str:
    def escape(text: str) -> str:
        return "".join(_LATEX.get(character, character) for character in _printable(text))

    grid = _grid(report, escape, "\\textbf{{{}}}".format)
    header, *rows = (re.sub(r"(?<=[ \[])-(?=\d+\.\d\d)", "$-$", " & ".join(row)) + r" \\" for row in grid)
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table}",
        r"\centering",
        rf"\begin{{tabular}}{{l{'c' * (len(grid[0]) - 1)}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}",
        rf"\caption{{{escape(_caption(report))}}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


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


def _grid(scores: Report, escape: Callable[[str], str], bold: Callable[[str], str]) -> Table:
    """Systems down the side, and tasks and splits across."""
    columns = panels(scores)
    table = [["System", *(escape(label) for label, _ in columns)]]
    for system in scores["systems"]:
        row = [escape(system)]
        for _, group in columns:
            if found := group["systems"].get(system):
                is_best = found["mean"] == max(each["mean"] for each in group["systems"].values())
                mean = f"{found['mean']:.2f}"
                row.append(f"{bold(mean) if is_best else mean} {_interval(found)}")
            else:
                row.append("--")
        table.append(row)
    return table


def _caption(report: Report) -> str:
    return (
        "Mean ratings, with 95% intervals that allow for both items and raters; "
        "the highest in each column is bold. "
        f"{counted(report['ratings'], 'rating')} of {counted(report['items'], 'item')} "
        f"by {counted(report['raters'], 'rater')}, "
        f"with {len(report['excluded']):,} excluded."
    )


def _beaten(scores: Report, system: str) -> str:
    lower = [each for each in scores["comparisons"] if each["a"] == system]
    beaten = [each["b"] for each in lower if each["p_holm"] is not None and each["p_holm"] < SIGNIFICANT]
    if len(beaten) > 2 and beaten == [each["b"] for each in lower[-len(beaten) :]]:
        return f"{beaten[0]} and all below it"
    return ", ".join(beaten)


def _agreement(scores: Report, unfiltered: Report) -> str:
    if scores["alpha"] is None:
        return "Krippendorff's alpha is undefined: no two raters share a candidate, or all ratings are equal."
    changed = unfiltered["alpha"] not in (None, scores["alpha"])
    before = f" ({unfiltered['alpha']:.3f} with every rater)" if changed else ""
    return f"Ordinal Krippendorff's alpha: {scores['alpha']:.3f}{before}."


def _verdict_count(report: Report) -> str:
    count = f"Excluded {len(report['excluded']):,} of {report['unfiltered']['raters']:,} raters."
    undecided = len(report["undecided"])
    return count + (f" {undecided:,} were kept with too little evidence for a verdict." if undecided else "")


def _interval(found: Report) -> str:
    return "(no interval)" if found["low"] is None else f"[{found['low']:.2f}, {found['high']:.2f}]"


def _p(p: float | None) -> str:
    return "--" if p is None else "below 0.001" if p < 0.001 else f"{p:.3f}"


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _aligned(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  " + _printable("  ".join(map(str.ljust, row, widths))).rstrip() for row in table)
