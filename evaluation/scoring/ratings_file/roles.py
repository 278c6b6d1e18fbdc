"""Finding the columns that say who rated what: the rater, the item, the system and so on."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from crowdchat.corpus.tables.columns import Columns, listed, plain
from crowdchat.errors import InputError
from evaluation.scoring.ratings_file.names import Name
from evaluation.scoring.ratings_file.scales import Scale
from evaluation.scoring.ratings_file.sheet import Column, Sheet

HEADINGS = {
    "rater": [
        *("rater", "rater id", "worker", "worker id", "annotator", "annotator id", "judge", "participant id"),
        *("participant", "evaluator", "Prolific PID", "Prolific id"),
    ],
    "item": ["item", "item id", "Input.item", "Input.item id", "Input.id", "HITId"],
    "system": ["system", "model", "Input.system", "Input.model", "Answer.system", "Answer.model"],
    "rating": ["rating", "score"],
    "criterion": ["criterion", "Input.criterion", "criteria", "aspect", "dimension"],
    "task": ["task", "Input.task"],
    "split": ["split", "Input.split"],
    "seconds": ["seconds", "WorkTimeInSeconds"],
    **{own: [own] for own in ("needed_seconds", "scale_lowest", "scale_highest")},  # as `report` writes them
    "gold": [],  # only when named, since a column called gold often holds something else
    "status": ["AssignmentStatus"],
}
COLUMNS = Columns(
    HEADINGS | {"survey": ["StartDate"]},
    one_of=[*HEADINGS, "survey"],
    without_header="name its columns with --rater, --item, --system and --rating",
    also=r"(Answer|Input)\.",
)
_STEMS = {role: {Name.of(heading).stem for heading in usual} for role, usual in HEADINGS.items()}
_STEMS["system"] |= {word + end for word in ("system", "model", "sys") for end in ("", "name", "id")}
_QUALTRICS_OWN = {
    *("startdate", "enddate", "status", "ipaddress", "progress", "durationinseconds", "finished"),
    *("recordeddate", "locationlatitude", "locationlongitude", "distributionchannel", "userlanguage"),
    *("recipientlastname", "recipientfirstname", "recipientemail", "externalreference", "qrecaptchascore"),
}
_LONGEST_NAME, _MOST_WORDS_IN_A_NAME = 100, 6

Series = Mapping[tuple[str, ...], Column]  # by screen position, as Input.model_a and Input.model_b


@dataclass(frozen=True)
class Roles:
    named: Mapping[str, str]  # by the researcher
    single: Mapping[str, Column]  # holds for every answer of a row
    series: Mapping[str, Series]  # holds for the answer at the same position
    others: Sequence[Column]  # what is left, with any column of ratings

    def has(self, role: str) -> bool:
        return role in self.single or role in self.series


def find_roles(sheet: Sheet, named: Mapping[str, str], ignored: Collection[str], scale: Scale) -> Roles:
    left_out = {column for heading in ignored for column in columns_named(sheet, heading, "--ignore")}
    unwanted = {plain(each) for role, heading in named.items() if not heading for each in HEADINGS[role]}
    unwanted -= set(map(plain, named.values()))
    columns = [each for each in sheet.columns if each not in left_out and plain(each.heading) not in unwanted]
    if is_survey := {"startdate", "enddate"} <= {plain(each.heading) for each in columns}:
        own = _QUALTRICS_OWN - set(map(plain, named.values()))
        columns = [each for each in columns if plain(each.heading) not in own]
    places = COLUMNS.renamed(named).places(tuple(column.heading for column in columns))
    single = {role: columns[places[role]] for role in HEADINGS if role in places}
    responses = [each for each in columns if is_survey and plain(each.heading) == "responseid"]
    if responses and "rater" not in (*single, *named):  # each response is one person's
        single["rater"] = responses[0]
    for role, heading in named.items():  # "Input." and "Answer." may be left off
        alike = [column for column in columns if heading and plain(column.name.text) == plain(heading)]
        if role not in single and len(alike) == 1:
            single = {key: each for key, each in single.items() if each is not alike[0]} | {role: alike[0]}
    series = {}
    every_series = series_in(columns)
    for role in HEADINGS.keys() - {"rating", "status"}:
        if role in single and role in named and named.get("rating"):
            continue
        stems = {Name.of(named[role]).stem} - {""} if role in named else _STEMS[role]
        for each in every_series:
            first = next(iter(each.values()))
            is_of_role = first.name.stem in stems and (role in named or _holds_names(each, role, scale))
            # Alone, rater1 and rater2 hold the ratings themselves.
            if is_of_role and (len(every_series) > 1 or (first.is_input and len(each) > 1)):
                series[role] = each
                break
    for role, heading in named.items():
        if heading and role not in single and role not in series:
            raise InputError(
                f'{sheet.path} has no column "{heading}" among {listed(sheet.headings)}; '
                f"name one with --{role}."
            )
    taken = {column for role, column in single.items() if role != "rating"}
    taken |= {column for each in series.values() for column in each.values()}
    return Roles(named, single, dict(sorted(series.items())), [each for each in columns if each not in taken])


def series_in(columns: Sequence[Column]) -> list[Series]:
    """Group the columns whose headings differ only in a position."""
    found: defaultdict[tuple[bool, str, int], dict[tuple[str, ...], Column]] = defaultdict(dict)
    for column in columns:
        if positions := column.name.positions:
            found[column.is_answer, column.name.stem, len(positions)][positions] = column
    return list(found.values())


def columns_named(sheet: Sheet, heading: str, flag: str) -> list[Column]:
    """The columns that an option means: one by its heading, or all that share a stem, as `fluency` does."""
    wanted = heading.strip().casefold()
    answers_first = sorted(sheet.columns, key=lambda column: not column.is_answer)
    for matches in (
        lambda column: wanted in map(str.casefold, (column.heading, *column.sources)),
        lambda column: column.name.text.casefold() == wanted,
        lambda column: plain(column.name.text) == plain(Name.of(wanted).text),
        lambda column: column.name.stem == plain(Name.of(wanted).text) != "",
    ):
        if found := list(filter(matches, answers_first)):
            return [column for column in found if column.is_answer == found[0].is_answer]
    if "," in heading:
        return [column for part in heading.split(",") for column in columns_named(sheet, part, flag)]
    headings = [column.heading for column in answers_first]
    raise InputError(f'{sheet.path} has no column "{heading}"; give {flag} one of {listed(headings)}.')


def could_be_name(text: str) -> bool:
    """Whether a text could be a system's name or a label, and is not something that a system wrote."""
    return (
        len(text) <= _LONGEST_NAME
        and len(text.split()) <= _MOST_WORDS_IN_A_NAME
        and text[-1] not in ".?!。？"
    )


def _holds_names(series: Series, role: str, scale: Scale) -> bool:
    """`model_1` may as well hold a model's output, or its rating."""
    columns = list(series.values())
    texts = {text for column in columns for text in column.filled}
    if role == "system" and not all(map(could_be_name, texts)):
        return False
    if role == "seconds" or (role == "item" and columns[0].is_input):
        return True
    is_numeric = all(scale.value(text) is not None for text in texts if not scale.is_missing(text))
    return columns[0].is_input or not is_numeric
