"""The parts of a study file that every stage shares."""

import re
from decimal import ROUND_UP, Decimal
from importlib.resources import files
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
)

from crowdchat.corpus.text import NAME
from crowdchat.payments.money import decimals, format_money, to_minor

STUDY_FORMAT = 1


def default_text(name: str) -> str:
    return files("crowdchat.studies").joinpath(f"defaults/{name}.md").read_text(encoding="utf-8").strip()


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number, not true or false")
    return value


def _unlimited_as_none(value: Any) -> Any:
    if isinstance(value, str) and not value.strip().isdigit():
        if value.strip().lower() != "unlimited":
            raise ValueError('must be a whole number, or "unlimited"')
        return None
    if value == 0 and not isinstance(value, bool):
        raise ValueError('must be at least 1; for no limit write "unlimited"')
    return value


def _has_words(text: str) -> str:
    if "\0" in text:
        raise ValueError("holds a NUL character; remove it")
    if not text.strip():
        raise ValueError("is empty; write something between the quotes")
    return text.strip()


Whole = Annotated[int, BeforeValidator(_not_a_switch)]
Count = Annotated[Whole, Field(ge=1, le=100_000_000)]
Limit = Annotated[Count | None, BeforeValidator(_unlimited_as_none)]
Line = Annotated[str, Field(max_length=1000), AfterValidator(_has_words)]
Markdown = Annotated[str, Field(max_length=100_000), AfterValidator(_has_words)]
Amount = Annotated[Decimal, Field(ge=0, le=1_000_000)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class QuizQuestion(Section):
    question: Line
    choices: list[Line] = Field(min_length=2, max_length=20)
    answer: Line

    @field_validator("choices")
    @classmethod
    def _distinct(cls, choices: list[str]) -> list[str]:
        if len({choice.casefold() for choice in choices}) < len(choices):
            raise ValueError("lists one choice twice; remove the repeat")
        return choices

    @field_validator("answer")
    @classmethod
    def _among_choices(cls, answer: str, info: ValidationInfo) -> str:
        choices: list[str] = info.data.get("choices", [answer])
        for choice in choices:
            if choice.casefold() == answer.casefold():
                return choice
        raise ValueError("must repeat one of the choices: " + ", ".join(f'"{choice}"' for choice in choices))


class Quiz(Section):
    attempts: Annotated[Whole, Field(ge=1, le=100)] = 3
    questions: list[QuizQuestion] = Field(default=[], max_length=100)


def _half_a_chat(pay: dict[str, Any]) -> Decimal:
    per_chat: Decimal = pay.get("per_chat", Decimal())
    return (per_chat / 2).quantize(per_chat, ROUND_UP)


class Pay(Section):
    model_config = ConfigDict(validate_default=True)

    currency: str = "USD"
    per_chat: Amount = Decimal("0.60")
    partner_left: Amount = Field(default_factory=_half_a_chat)
    per_minute_waiting: Amount = Decimal("0.15")
    waiting_cap: Amount = Decimal("3.00")

    @field_validator("currency")
    @classmethod
    def _iso_code(cls, currency: str) -> str:
        if not re.fullmatch("[A-Za-z]{3}", currency):
            raise ValueError('must be a three-letter code, such as "USD", "GBP" or "EUR"')
        return currency.upper()

    @field_validator("per_chat", "partner_left", "per_minute_waiting", "waiting_cap")
    @classmethod
    def _payable(cls, amount: Decimal, info: ValidationInfo) -> Decimal:
        currency = info.data.get("currency", "USD")
        try:
            return Decimal(to_minor(amount, currency)).scaleb(-decimals(currency))
        except ValueError as error:
            raise ValueError(f"is {amount}, but {error}; set an amount that can be paid") from None

    @field_validator("partner_left")
    @classmethod
    def _not_above_a_chat(cls, share: Decimal, info: ValidationInfo) -> Decimal:
        if share > info.data.get("per_chat", share):
            raise ValueError(f"is {share}, so breaking a chat off would pay more than per_chat; lower it")
        return share

    @property
    def is_paid(self) -> bool:
        return bool(self.per_chat or self.partner_left or self.pays_waiting)

    @property
    def pays_waiting(self) -> bool:
        return bool(self.per_minute_waiting and self.waiting_cap)

    def minor(self, amount: Decimal) -> int:
        return to_minor(amount, self.currency)

    def show(self, amount: Decimal) -> str:
        return format_money(self.minor(amount), self.currency)


class Splits(Section):
    train: Annotated[float, Field(ge=0, le=1)] = 0
    seed: Whole = 0


class StudySettings(Section):
    """Each stage adds a section of its own to these."""

    format: Whole = STUDY_FORMAT
    name: str
    title: Line = "Chat about a photo"
    images: Line = "images"
    dataset: Line | None = None  # annotate this one, in place of collecting chats
    description: Markdown = default_text("description")
    instructions: Markdown = default_text("instructions")
    consent: Markdown = default_text("consent")
    quiz: Quiz = Quiz()
    pay: Pay = Pay()
    splits: Splits = Splits()

    @field_validator("format")
    @classmethod
    def _known_format(cls, format: int) -> int:
        if format != STUDY_FORMAT:
            raise ValueError(
                f"is {format}, and this crowdchat reads format {STUDY_FORMAT}; upgrade crowdchat"
            )
        return format

    @field_validator("name")
    @classmethod
    def _fits_a_link(cls, name: str) -> str:
        if not NAME.fullmatch(name):
            raise ValueError(f'must be at most 64 letters, digits, - or _; try "{name_from(name)}"')
        return name


def name_from(text: str) -> str:
    return "-".join(re.findall("[A-Za-z0-9_]+", text)).lstrip("_-")[:64] or "study"
