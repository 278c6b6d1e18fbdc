"""Choosing the columns that hold ratings, among those that hold ages, timers and comments."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from crowdchat.corpus.tables.columns import listed
from crowdchat.errors import InputError
from evaluation.scoring.ratings_file.forms import TICKED, UNTICKED
from evaluation.scoring.ratings_file.roles import Roles, columns_named, could_be_name
from evaluation.scoring.ratings_file.scales import Scale, means_no_answer, spelling
from evaluation.scoring.ratings_file.sheet import Column, Sheet

MOST_LABELS = 11
_ROW_NUMBERS = re.compile(r"|Unnamed: \d+|index")  # as pandas and R head them
_USUAL_TOPS = (10, 100)  # of rating scales


def choose_answers(
    sheet: Sheet, roles: Roles, scale: Scale, chosen: Collection[str], *, is_wide: bool
) -> list[Column]:
    """The columns of ratings: those that the researcher chose, or else those that can only be ratings."""
    if chosen:
        columns = [column for heading in chosen for column in columns_named(sheet, heading, "--answer")]
        return list(dict.fromkeys(columns))
    if "rating" in roles.single and not (is_wide and "rating" not in roles.named):
        return [roles.single["rating"]]
    columns = [column for column in roles.others if column.is_answer]
    if not columns and not is_wide:
        columns = [column for column in roles.others if column.name.positions and "system" in roles.series]
        if not any(column.name.speaks_of_rating for column in columns):
            raise _no_rating_column(sheet, roles, scale)
    columns = columns or [column for column in roles.others if not _ROW_NUMBERS.fullmatch(column.heading)]
    if "system" in roles.series:  # an answer without a position, such as a preference, is of no one system
        stems = {column.name.stem for column in columns if column.name.positions}
        columns = [column for column in columns if column.name.stem in stems] or columns
    numeric = [column for column in columns if holds_ratings(column, scale)]
    answers = [column for column in numeric if not column.name.is_incidental]
    is_sure = any(_is_surely_rating(column) for column in answers)
    for column in columns:
        if column not in numeric and _holds_labels(column, scale) and not column.name.is_incidental:
            is_beside_ratings = is_sure or (answers and not column.is_answer)
            if column.name.speaks_of_rating or not is_beside_ratings:
                raise words_refusal(sheet, column, scale, " or leave it out with --ignore" * bool(answers))
    if not answers:
        raise InputError(
            f"{sheet.path}: none of {listed([column.heading for column in columns])} seems to hold ratings; "
            "name those that do with --answer, and list a scale of words with --scale."
        )
    if not scale.ends:
        _check_one_scale(sheet, answers if is_sure else numeric, scale)
    if not is_sure and (doubtful := [column for column in numeric if column not in answers]):
        raise _doubt(sheet, doubtful[0], "holds numbers, but its name is not that of a rating")
    return answers


def holds_ratings(column: Column, scale: Scale) -> bool:
    """Whether half of its answers or more are numbers, or any is a word of the stated scale."""
    filled = {text: times for text, times in column.filled.items() if not scale.is_missing(text)}
    if column.options:
        filled = dict.fromkeys(column.options, 1) if filled else {}
    if scale.words and any(spelling(text) in scale.words for text in filled):
        return True
    rated = sum(times for text, times in filled.items() if scale.value(text) is not None)
    answered = sum(times for text, times in filled.items() if not means_no_answer(text))
    return rated > 0 and 2 * rated >= answered


def words_refusal(sheet: Sheet, column: Column, scale: Scale, or_else: str = "") -> InputError:
    words = [text for text in column.options or column.filled if not scale.is_missing(text)]
    return InputError(
        f'{sheet.path}: the column "{column.heading}" holds words ({listed(words)}); '
        f'list them from worst to best, as in --scale "Poor,Fair,Good"{"," * bool(or_else)}{or_else}.'
    )


def _holds_labels(column: Column, scale: Scale) -> bool:
    """Whether it holds the answers to a closed question, and not comments or the tick of one box."""
    texts = [text for text in column.filled if not scale.is_missing(text) and not means_no_answer(text)]
    if column.options or not texts:
        return bool(texts)
    if {text.casefold() for text in texts} <= TICKED | UNTICKED | {"on"}:
        return False
    is_mostly_filled = 2 * sum(column.filled.values()) >= len(column.cells.codes)
    is_closed = len(set(map(spelling, texts))) <= MOST_LABELS and all(map(could_be_name, texts))
    return is_closed and (is_mostly_filled or column.name.speaks_of_rating)


def _is_surely_rating(column: Column) -> bool:
    return bool(column.options) or column.name.speaks_of_rating


def _check_one_scale(sheet: Sheet, columns: Sequence[Column], scale: Scale) -> None:
    """Refuse a column whose usual value lies beyond the scale that holds another column whole."""
    ranges = {column: _median_and_range(column, scale) for column in columns if not column.options}
    ranges |= {column: (0, *ends) for column in columns if (ends := ends_of_options(column, scale))}
    for top in _USUAL_TOPS:
        within = [column for column, (_, _, most) in ranges.items() if most <= top]
        for column, (median, least, most) in ranges.items():
            peers = [each for each in within if each.name.stem != column.name.stem]
            if median > top and peers:
                _, low, high = ranges[peers[0]]
                scales = f'({least:g} to {most:g}) than "{peers[0].heading}" ({low:g} to {high:g})'
                raise _doubt(
                    sheet, column, f"is on another scale {scales}", "state their one scale with --scale, "
                )


def ends_of_options(column: Column, scale: Scale) -> tuple[float, float] | None:
    """The scale that a group of radio buttons offered."""
    values = [scale.value(option) for option in column.options if not scale.is_missing(option)]
    points = {value for value in values if value is not None}
    return (min(points), max(points)) if len(points) > 1 else None


def _median_and_range(column: Column, scale: Scale) -> tuple[float, float, float]:
    values = (
        (scale.value(text), times) for text, times in column.filled.items() if not scale.is_missing(text)
    )
    numbers, times = zip(*((value, times) for value, times in values if value is not None), strict=True)
    return float(np.median(np.repeat(numbers, times))), min(numbers), max(numbers)


def _doubt(sheet: Sheet, column: Column, why: str, or_else: str = "") -> InputError:
    return InputError(
        f'{sheet.path}: the column "{column.heading}" {why}; name each column of ratings with --answer, '
        f'{or_else}or leave this one out with --ignore "{column.heading}".'
    )


def _no_rating_column(sheet: Sheet, roles: Roles, scale: Scale) -> InputError:
    could_be = [
        column.heading
        for column in roles.others
        if (holds_ratings(column, scale) or _holds_labels(column, scale)) and not column.name.is_incidental
    ]
    remedy = "name one with --rating"
    if len(could_be) > 1:
        likely = [role for role in ("rater", "item", "system") if not roles.has(role)] + ["criterion"]
        if "system" in likely and all(
            each.name.is_criterion for each in roles.others if each.heading in could_be
        ):
            likely.remove("system")
        remedy += f", or pass --wide {likely[0]} if there is a column for each {likely[0]}"
        remedy += "".join(f" (--wide {role} for each {role})" for role in likely[1:2])
    return InputError(f'{sheet.path} has no column "rating" among {listed(sheet.headings)}; {remedy}.')
