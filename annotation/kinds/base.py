"""What a kind of task provides: its settings, its items, its form and checks, and its summary."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from hashlib import sha256
from pathlib import Path
from random import Random
from typing import Annotated, Any, ClassVar, Generic, Literal, TypeVar

from pydantic import AfterValidator, Field

from crowdchat.corpus.items import Opening, read_openings
from crowdchat.corpus.models import Dataset
from crowdchat.corpus.questions import is_statement
from crowdchat.corpus.splits import split_named
from crowdchat.errors import Refusal
from crowdchat.sections import Amount, FormField, Limit, Line, Markdown, Section, Whole
from crowdchat.studies import timing
from crowdchat.studies.models import Study
from crowdchat.studies.settings import Quiz

USUAL_LINE = "A line of about the length that people write."  # stands for text that is yet to come

Json = dict[str, Any]
Quota = Annotated[Whole, Field(ge=1, le=1000)]
Scale = Annotated[list[Line], Field(min_length=2, max_length=11)]
Tasks = Annotated[
    list[Literal["question", "response", "feedback"]],
    Field(min_length=1),
    AfterValidator(lambda t: sorted({*t})),
]
Splits = Annotated[list[Annotated[str, AfterValidator(split_named)]], Field(min_length=1)]


class TaskSettings(Section):
    """Kinds give the texts and the quota their defaults."""

    title: Line
    description: Markdown
    instructions: Markdown
    quiz: Quiz = Quiz()
    answers_per_item: Quota
    items_per_worker: Limit = 50
    per_item: Amount = Decimal("0.05")
    item_seconds: Annotated[Whole, Field(ge=1, le=86_400)] = 600
    expected_seconds: Annotated[Whole, Field(ge=1, le=86_400)] | None = None  # or as its items need
    items_for_base: Quota = 1
    splits: Splits = ["validation", "test"]
    sample: Limit = None
    while_waiting: bool = False


class JudgedSettings(TaskSettings):
    filter: Literal["robust", "paper", "none"] = "robust"


# Once a worker has seen an item, other settings would change what earlier answers mean.
CHANGEABLE = {
    *("title", "description", "instructions", "quiz", "answers_per_item"),
    *("items_per_worker", "per_item", "item_seconds", "expected_seconds", "items_for_base", "filter"),
    "while_waiting",
}
S = TypeVar("S", bound=TaskSettings)


@dataclass(frozen=True)
class Draft:
    """An item before it is stored."""

    shown: Sequence[Opening]  # a photo and its text for each
    task: str = ""  # with "question", the question is not shown
    content: Json = field(default_factory=dict)
    borrowed: Sequence[Opening] = ()  # other conversations whose text appears
    is_gold: bool = False
    quoted: Sequence[str] = ()  # systems' texts, which may have been retrieved from what a worker wrote


@dataclass(frozen=True)
class Control:
    """One thing to fill in: a box to tick, a scale if it has choices, or else a line of text."""

    name: str
    label: str
    quote: str = ""
    mark: str = ""  # says that the quote was cut off, or is a refusal
    is_passage: bool = False  # the quote is laid out as a block of text, and not as a line
    repeats_quote: bool = False  # of the control before it, so only a screen reader needs it
    choices: Sequence[tuple[int, str]] = ()
    suggestions: Sequence[str] = ()
    panel: int = 0  # the photo that it stands beside
    is_tick: bool = False

    def chosen(self, form: Mapping[str, str]) -> int:
        for value, _ in self.choices:
            if form.get(self.name) == str(value):
                return value
        raise Refusal("incomplete", "Please answer every question.")


@dataclass(frozen=True)
class Sheet:
    """An item as one worker has it."""

    panels: Sequence[Json]  # each with conversation, context and question
    task: str
    content: Json
    order: Sequence[int]  # of the options, as shuffled for this worker


Answered = Sequence[tuple[Sheet, Sequence[Json]]]  # each item, with its counted answers


@dataclass(frozen=True)
class Said:
    """A line that is shown below the photo."""

    label: str
    text: str
    is_question: bool = False


@dataclass(frozen=True)
class Score:
    systems: Sequence[str]  # all that wrote this very text
    value: float
    criterion: str = ""
    option: int = 0
    gold: float | None = None


class Kind(ABC, Generic[S]):
    name: ClassVar[str]
    label: ClassVar[str]
    summary: ClassVar[str]
    form_fields: ClassVar[Sequence[FormField]] = ()
    protocol: ClassVar[str] = "igc"  # of the conversations that it works on
    settings_model: type[S]
    # Whether a worker must not have seen the same photo and context in any task before.
    needs_fresh_eyes: ClassVar[bool] = False
    form_uses_inputs: ClassVar[bool] = False
    adds_references: ClassVar[bool] = False  # each answer's "text" joins the dataset
    source: ClassVar[str] = "conversation"  # what one of its openings is
    needs: ClassVar[str] = "conversation with the turns that it needs"
    train_share: ClassVar[float] = 0  # of the images, unless the study file says otherwise

    def files(self, settings: S) -> dict[str, list[str]]:
        """Those that the section names, by key."""
        return {}

    def can_start_early(self, settings: S) -> bool:
        """Whether each conversation makes its items alone, so that they need not wait for the rest."""
        return settings.sample is None

    def sample_content(self) -> tuple[str, Json]:
        """A task and content to preview the form with."""
        return "", {}

    def count_panels(self, settings: S) -> int:
        """How many conversations an item usually shows."""
        return 1

    def likely_contents(self, inputs: Json) -> Iterable[tuple[str, Json]]:
        """The tasks and contents that its items will have, as far as can be told before they are made."""
        return [self.sample_content()]

    def read_inputs(self, settings: S, folder: Path, openings: Sequence[Opening]) -> Json:
        """What the section's files hold. Raises MissingInput if one is yet to be written."""
        return {}

    def has_same_inputs(self, stored: Json, fresh: Json) -> bool:
        """Whether the files still hold what workers have begun on."""
        return stored | {"notes": None} == fresh | {"notes": None}

    def check_inputs(self, inputs: Json) -> None:
        """Raise InputError if the files' inputs and those of earlier stages do not go together."""
        return

    def read_openings(self, dataset: Dataset, since: datetime | None, seed: int) -> list[Opening]:
        """What its items are made from."""
        return read_openings(dataset, since)

    @abstractmethod
    def draft_items(
        self, settings: S, openings: Sequence[Opening], inputs: Json, random: Random
    ) -> Iterable[Draft]: ...

    def take_up(self, study: Study, drafts: Sequence[Draft]) -> Sequence[Draft]:
        """These are about to become items."""
        return drafts

    def said(self, panel: Json, content: Json) -> list[Said]:
        second = "Friend’s reply" if is_statement(panel["question"]) else "Friend’s question"
        return [Said("Remark", panel["context"]), Said(second, panel["question"], True)]

    def remarks(self, drafts: Sequence[Draft]) -> list[str]:
        """What the researcher should know about the items before paying for them."""
        return []

    def count_options(self, panels: Sequence[Json], content: Json) -> int:
        """How many things are shuffled for each worker."""
        return 0

    @abstractmethod
    def controls(self, settings: S, sheet: Sheet, inputs: Json) -> list[Control]: ...

    @abstractmethod
    def read_answer(self, settings: S, sheet: Sheet, inputs: Json, form: Mapping[str, str]) -> Json:
        """Raises Refusal, with a reason for the worker."""

    def seconds_needed(self, settings: S, sheet: Sheet, inputs: Json) -> float:
        """Estimate how long it takes to read all that the item shows, and to give its answers."""
        texts = [line.text for panel in sheet.panels for line in self.said(panel, sheet.content)]
        seconds: float = timing.PHOTO_SECONDS * sum(1 + ("beside" in panel) for panel in sheet.panels)
        for control in self.controls(settings, sheet, inputs):
            if not control.repeats_quote:
                texts.append(control.quote)
            if control.is_tick:
                texts.append(control.label)
                seconds += timing.TICK_SECONDS
            elif control.choices:
                seconds += timing.CHOICE_SECONDS
            elif control.suggestions:
                seconds += timing.LOOK_UP_SECONDS
            else:
                seconds += timing.writing_seconds(getattr(settings, "min_characters", 0))
        return seconds + timing.reading_seconds(texts)

    def refuse_repeat(self, text: str, others: Sequence[str], own: Sequence[str]) -> None:
        """Where it adds references: given the item's others, and the worker's earlier answers in order."""
        return

    def scores(self, settings: S, sheet: Sheet, answer: Json) -> Iterator[Score]:
        """The answer as numbers, for the spammer filter."""
        yield from ()

    @abstractmethod
    def rows(self, settings: S, sheet: Sheet, answer: Json) -> Iterator[Json]:
        """The answer as rows of a table."""

    @abstractmethod
    def summarise(self, settings: S, answered: Sequence[tuple[Sheet, Sequence[Json]]]) -> Json:
        """From each item's counted answers."""

    def keep_results(self, settings: S, study: str, answered: Iterable[tuple[Sheet, Sequence[Json]]]) -> None:
        """Store in the corpus what they come to, whenever it is decided afresh which answers count."""
        return


class MissingInput(Exception):
    """A file that the study names does not exist. Holds its key and its path."""


def topic_of(opening: Opening) -> int:
    """A photo with its context, as a number that a database indexes well."""
    return int.from_bytes(sha256(f"{opening.image_id}:{opening.context}".encode()).digest()[:8], signed=True)


def one_for_each_question(openings: Iterable[Opening]) -> list[Opening]:
    distinct: dict[object, Opening] = {}
    for opening in openings:
        if opening.question:
            distinct.setdefault(opening.key("response"), opening)
    return list(distinct.values())


def numbered(labels: Sequence[str], lowest: int = 1) -> list[tuple[int, str]]:
    return list(enumerate(labels, lowest))
