"""Turning the ways in which MTurk's forms record an answer into one column for each question."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from annotation.ratings import Labels
from crowdchat.corpus.tables.columns import cell_text, plain
from crowdchat.errors import InputError
from evaluation.scoring.ratings_file.scales import Scale, spelling
from evaluation.scoring.ratings_file.sheet import Column, Sheet, relabel, rows_where

# A spreadsheet saves true and false in its own language.
TICKED = {"true", "wahr", "vrai", "verdadero", "vero", "waar"}
UNTICKED = {"false", "falsch", "faux", "falso", "onwaar"}
_PREFIX = "Answer."

Buttons = list[tuple[str, Column]]  # each option, with its column of true and false


def with_one_column_a_question(sheet: Sheet, scale: Scale) -> Sheet:
    """Unpack `Answer.taskAnswers`, and join each group of radio buttons into the option that was chosen."""
    flat = {column.heading.casefold() for column in sheet.columns}
    columns = []
    for column in sheet.columns:
        if plain(column.heading) == "answertaskanswers":
            columns += [each for each in _unpacked(sheet, column) if each.heading.casefold() not in flat]
        else:
            columns.append(column)
    joined: dict[Column, Column] = {}
    for question, buttons in _radio_groups(columns, scale):
        if group := _joined(question, buttons, scale):
            joined |= {button: group for _, button in buttons}
    questions = dict.fromkeys(joined.get(column, column) for column in columns)
    return replace(sheet, columns=list(map(_without_label, questions)))


def _unpacked(sheet: Sheet, column: Column) -> Iterator[Column]:
    """A column for each key of the JSON, named as MTurk names it when it unpacks the answers itself."""
    answers: list[dict[str, str]] = []
    for text in column.cells.names:
        try:
            answers.append(dict(_flattened(json.loads(text), ())) if text in column.filled else {})
        except (ValueError, RecursionError):
            place = sheet.place(rows_where(column.cells, text.__eq__))
            raise InputError(
                f"{place}: {column.heading} is not valid JSON; download the batch again."
            ) from None
    for key in dict.fromkeys(key for answer in answers for key in answer):
        cells = Labels.of(answer.get(key, "") for answer in answers)
        yield Column(
            _PREFIX + key, Labels(cells.codes[column.cells.codes], cells.names), (f"{column.heading}.{key}",)
        )


def _flattened(value: Any, path: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    if isinstance(value, str) and re.match(r'\[?\{"', value):  # a script's hidden field, or JSON saved twice
        try:
            value = json.loads(value)
        except ValueError:
            yield ".".join(path), cell_text(value)
            return
    if isinstance(value, list) and len(value) == 1:
        yield from _flattened(value[0], path)
    elif isinstance(value, list | dict):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _flattened(each, (*path, cell_text(key).strip()))
    else:
        yield ".".join(path), cell_text(value).strip()


def _radio_groups(columns: Sequence[Column], scale: Scale) -> list[tuple[str, Buttons]]:
    """Each question with its buttons."""
    buttons = [column for column in columns if column.is_answer and _holds_ticks(column)]
    names = {column.name.text for column in buttons}
    by_prefix: defaultdict[str, Buttons] = defaultdict(list)
    for column in buttons:
        half = re.fullmatch(r"(.+)\.(-?\d+\.\d+)", column.name.text)
        if half and column.name.text.rpartition(".")[0] in names:  # q.2.5, beside q.2
            by_prefix[half[1]].append((half[2], column))
        elif found := re.fullmatch(r"(.+?)\.(\d+\. .*|[^.]+\.*)", column.name.text):
            by_prefix[found[1]].append((found[2], column))
        elif not column.filled.keys() <= {"0", "1"}:
            by_prefix[column.name.text].append(("on", column))
    groups: defaultdict[tuple[str, bool], Buttons] = defaultdict(list)
    for prefix, options in by_prefix.items():
        if len(options) > 1:
            groups[prefix, True] += options
        else:  # each button has a name of its own, as in q3.on
            question, option = _question_and_option(prefix, options[0][0], scale)
            groups[question, bool(question) or scale.value(option) is not None].append(
                (option, options[0][1])
            )
    return [
        (question or ("rating" if is_scale else "/".join(option for option, _ in options)), options)
        for (question, is_scale), options in groups.items()
        if len(options) > 1
    ]


def _question_and_option(name: str, value: str, scale: Scale) -> tuple[str, str]:
    if value.casefold() != "on" and value != name and name.casefold().endswith(value.casefold()):
        return name[: -len(value)].rstrip(" _-."), value
    starts = [0, *(found.end() for found in re.finditer(r"[ _.-]+", name))]
    if cuts := [start for start in starts if spelling(name[start:]) in scale.words]:
        cut = cuts[0]
    elif number := re.search(r"((?<![^ _.])-)?\d+$", name):
        cut = number.start()
    else:
        cut = 0 if scale.value(name) is not None else starts[-1]
    return name[:cut].rstrip(" _-."), name[cut:]


def _holds_ticks(column: Column) -> bool:
    texts = {text.casefold() for text in column.filled}
    return texts <= TICKED | UNTICKED or texts <= {"0", "1"}


def _joined(question: str, buttons: Buttons, scale: Scale) -> Column | None:
    """None for check boxes, of which a worker may tick several, and for ratings that are 0 or 1."""
    options = tuple(option for option, _ in buttons)
    ticks = np.array(
        [rows_where(each.cells, lambda text: text.casefold() in {"1", *TICKED}) for _, each in buttons]
    )
    texts = {text for _, each in buttons for text in each.filled}
    sources = tuple(source for _, each in buttons for source in each.sources)
    if texts <= {"0", "1"} and not (ticks.sum(axis=0) == 1).all():
        return None
    if (ticks.sum(axis=0) > 1).any():
        cells = Labels.of(" and ".join(np.compress(row, options)) for row in ticks.T)
        is_scale = all(scale.value(option) is not None for option in options)
        return Column(_PREFIX + question, cells, sources, options) if is_scale else None
    chosen = Labels(np.where(ticks.any(axis=0), ticks.argmax(axis=0) + 1, 0), ["", *options])
    return Column(_PREFIX + question, relabel(chosen, str.strip), sources, options)


def _without_label(column: Column) -> Column:
    """A classifier's answer is in `Answer.q.label`."""
    is_labelled = column.is_answer and column.name.text.casefold().endswith(".label")
    return replace(column, heading=column.heading[: -len(".label")]) if is_labelled else column
