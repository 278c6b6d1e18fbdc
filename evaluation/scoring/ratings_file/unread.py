"""Refusing a file in which a column that was left out tells systems, criteria or tasks apart."""

import re
from collections.abc import Sequence

from annotation.ratings import Codes, combine
from crowdchat.corpus.tables.columns import listed
from crowdchat.corpus.tables.headings import SYSTEM_WORDS, suggests_system
from crowdchat.errors import InputError
from evaluation.scoring.ratings_file.forms import TICKED, UNTICKED
from evaluation.scoring.ratings_file.layout import Answer
from evaluation.scoring.ratings_file.names import Name
from evaluation.scoring.ratings_file.roles import Roles, could_be_name
from evaluation.scoring.ratings_file.scales import Scale
from evaluation.scoring.ratings_file.sheet import Column, Sheet

MOST_NAMES, MOST_CRITERIA = 200, 20
_TASK_WORDS = {"task", "tasks", "subtask", "tasktype", "taskname"}
_KINDS_OF_QUESTION = {"questiontype", "ratingtype", "evaltype", "evaluationtype", "annotationtype"}
_CRITERION_WORDS = {"criterion", "criteria", "aspect", "dimension", "metric"}
_OF_A_SYSTEM = re.compile(r"version|(output|candidate|run|config|experiment)(id|version)")
_DATE_OR_FILE = re.compile(r"\d+[-/.:]\d+[-/.:]\d+|://|\.(jpe?g|png|gif|webp)$", re.IGNORECASE)


def unread_columns(sheet: Sheet, roles: Roles, answers: Sequence[Answer]) -> list[Column]:
    """The columns that vary and were not read, other than MTurk's own and workers' other answers."""
    read = {column for answer in answers for column in (answer.column, *answer.partners.values())}
    is_batch = any(column.is_answer for column in sheet.columns)
    return [
        column
        for column in roles.others
        if column not in read and 1 < len(column.filled) <= MOST_NAMES
        if column.is_input or not is_batch or suggests_system(column.heading)
    ]


def check_nothing_is_pooled(sheet: Sheet, roles: Roles, answers: Sequence[Answer]) -> None:
    unread, answer = unread_columns(sheet, roles, answers), answers[0]
    if "system" not in answer.partners and "system" not in roles.named:
        # Several headings that name systems leave less room for doubt than none, or one.
        has_systems = "system" in answer.fixed and len(answers) > 1
        suspects = [each for each in unread if suggests_system(each.heading) and _holds_short_texts(each)]
        suspects += [
            each
            for each in unread
            if _holds_names(each) and (not has_systems or SYSTEM_WORDS.intersection(each.name.words))
        ]
        if suspects:
            heading = suspects[0].heading
            otherwise = (
                f'--ignore "{heading}"' if "system" in answer.fixed else '--system "" to pool all the ratings'
            )
            raise _refusal(
                sheet, suspects[0], f'may name the systems; pass --system "{heading}", or {otherwise}'
            )
    if "system" in roles.single and "system" not in roles.series and len(answers) > 1:
        for column in unread if all(each.column.name.positions for each in answers) else ():
            if _holds_names(column) and column.filled.keys() & roles.single["system"].filled.keys():
                remedy = 'end each heading like that of its ratings, as in "model_1" and "rating_1"'
                raise _refusal(sheet, column, f"names systems too; {remedy}, or pass --ignore")
    # A joined file's batches may differ in nothing but MTurk's own column Title.
    unread += [each for each in roles.others if each.heading == "Title" and len(each.filled) > 1]
    for role, plural, words in (("criterion", "criteria", _CRITERION_WORDS), ("task", "tasks", _TASK_WORDS)):
        for column in () if answer.has(role) or role in roles.named else unread:
            is_headed_so = not words.isdisjoint(column.name.words) or (
                role == "task" and column.name.stem in _KINDS_OF_QUESTION
            )
            if (is_headed_so and _holds_names(column)) or (role == "criterion" and _names_criteria(column)):
                remedy = f'pass --{role} "{column.heading}", or --ignore "{column.heading}"'
                raise _refusal(sheet, column, f"may name the {plural}; {remedy}")


def _names_criteria(column: Column) -> bool:
    """Whether its few values speak of different criteria, as "How fluent is it?" and "Rate accuracy" do."""
    if len(column.filled) > MOST_CRITERIA or not _recurs(column) or column.name.is_incidental:
        return False
    spoken_of = [name.at(name.criterion_places) for name in map(Name, column.filled)]
    return all(spoken_of) and len(set(spoken_of)) > 1


def check_repeats(sheet: Sheet, roles: Roles, answers: Sequence[Answer], rows: Codes, same: Codes) -> None:
    """Refuse to average a rater's ratings of one thing if a column says that they are of different things.

    Each rating has its row of the sheet in `rows`, and in `same` a code that it shares with its repeats.
    """
    if "" in (roles.named.get(role) for role in ("item", "system", "criterion", "task", "split")):
        return  # the researcher is pooling on purpose
    for column in unread_columns(sheet, roles, answers):
        if not _recurs(column) or Name(re.sub("(?i)id$", "", column.name.text)).is_incidental:
            continue
        apart = combine(same, column.cells.codes[rows]).max()
        if apart + 1 == len(same) or (apart > same.max() and _holds_names(column)):
            flags = [f"--{role}" for role in ("system", "criterion", "task") if not answers[0].has(role)]
            raise _refusal(
                sheet,
                column,
                f"tells apart ratings that would be averaged; "
                f"name it with {' or '.join([*flags, '--item'])}, "
                f'or pass --ignore "{column.heading}" to average them',
            )


def _holds_short_texts(column: Column) -> bool:
    return 2 * sum(map(could_be_name, column.filled)) > len(column.filled)


def _recurs(column: Column) -> bool:
    rows = len(column.cells.codes)
    # In a very small table even a system's name may occur only once; ids have digits.
    is_few = len(column.filled) <= max(2, rows / 2) or (rows <= 12 and all(map(str.isalpha, column.filled)))
    return is_few and sum(column.filled.values()) >= 0.9 * rows


def _holds_names(column: Column) -> bool:
    """Whether its few values recur as the names of systems would, whatever its heading."""
    texts = column.filled
    return (
        _recurs(column)
        and (not column.name.is_incidental or bool(_OF_A_SYSTEM.fullmatch(column.name.stem)))
        and all(could_be_name(text) and not _DATE_OR_FILE.search(text) for text in texts)
        and not all(Scale().value(text) is not None or text.casefold() in TICKED | UNTICKED for text in texts)
    )


def _refusal(sheet: Sheet, column: Column, why: str) -> InputError:
    values = listed(list(column.filled)[:3]) + ", …" * (len(column.filled) > 3)
    return InputError(f'{sheet.path}: the column "{column.heading}" ({values}) was not read, and {why}.')
