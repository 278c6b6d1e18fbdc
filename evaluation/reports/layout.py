"""Rows of text as a table for the terminal, CSV, Markdown or LaTeX. Every name stays text in each."""

import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from crowdchat.corpus.formats.table import write_csv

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


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def aligned(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  " + printable("  ".join(map(str.ljust, row, widths))).rstrip() for row in table)


def csv_table(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> str:
    write_csv(data := io.BytesIO(), header, rows)
    return data.getvalue().decode()


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", printable(text))


def markdown_table(table: Table) -> str:
    header, *rows = (f"| {' | '.join(row)} |" for row in table)
    return "\n".join([header, "|---" * len(table[0]) + "|", *rows])


def latex_text(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in printable(text))


def latex_table(table: Table, caption: str) -> str:
    header, *rows = (re.sub(r"(?<=[ \[])-(?=\d+\.\d\d)", "$-$", " & ".join(row)) + r" \\" for row in table)
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table}",
        r"\centering",
        rf"\begin{{tabular}}{{l{'c' * (len(table[0]) - 1)}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}",
        rf"\caption{{{latex_text(caption)}}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def interval(found: Mapping[str, Any]) -> str:
    return "(no interval)" if found["low"] is None else f"[{found['low']:.2f}, {found['high']:.2f}]"
