"""The set-up form: the commonest keys of a study file, as fields. Keys that it has no field for are kept."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import tomli_w
from django.http import QueryDict
from pydantic import BaseModel

from crowdchat.corpus.text import storable
from crowdchat.marketplaces.registry import MARKETPLACES
from crowdchat.sections import FormField
from crowdchat.studies.settings import STUDY_FORMAT, StudySettings
from crowdchat.studies.stages import STAGES, Stage


def _of_marketplaces(*, has_api: bool) -> Iterator[FormField]:
    for name, marketplace in MARKETPLACES.items():
        if marketplace.has_api == has_api:
            yield from (replace(each, key=f"recruit.{name}.{each.key}") for each in marketplace.form_fields)


_FOR_CHATS = (
    FormField("title", "Title that workers see"),
    FormField(
        "images",
        "Images",
        "“images” for the photos that you upload, or the name of an uploaded table of URLs.",
    ),
    FormField("description", "Description", "Shown before a worker starts. Markdown."),
    FormField("instructions", "Instructions"),
    FormField("pay.per_chat", "Pay for a complete chat"),
    FormField("pay.per_minute_waiting", "Pay for a minute of waiting"),
    FormField("pay.waiting_cap", "Most that one worker earns by waiting"),
)
_SHARED = {
    "Consent": (
        FormField(
            "consent",
            "Consent text",
            "Add your institution, a contact address and what your ethics board requires.",
        ),
    ),
    "Recruiting and pay": (
        FormField(
            "recruit.marketplace",
            "Workers come from",
            "Both marketplaces were tested against emulators only.",
            list(MARKETPLACES),
        ),
        *_of_marketplaces(has_api=False),
        FormField("pay.currency", "Currency"),
        FormField("pay.base", "Base reward", "Once for each worker. A marketplace needs one."),
        FormField("pay.budget", "Budget, with fees", "Empty: unlimited. A marketplace needs one."),
        *_of_marketplaces(has_api=True),
    ),
    "Pipeline": (
        FormField("pipeline.go_ahead", "Before a stage spends money", choices=("ask", "automatic")),
        FormField(
            "splits.train",
            "Share of images kept for training",
            "Such as 0.5 if Candidates trains on these chats; else 0.",
        ),
    ),
}
_LONG = ("description", "instructions", "consent")


@dataclass(frozen=True)
class Field:
    key: str  # dotted, from the top of the file
    knob: FormField
    default: Any
    value: Any  # as it is shown: text, a list of choices, or on or off

    @property
    def widget(self) -> str:
        if isinstance(self.value, list | bool):
            return "several" if isinstance(self.value, list) else "switch"
        return "choice" if self.knob.choices else "long" if self.key in _LONG else "line"


@dataclass(frozen=True)
class Group:
    label: str
    fields: list[Field]
    stage: Stage | None = None
    is_on: bool = True


def first_text(name: str, dataset: str) -> str:
    start = {"dataset": dataset, "best": {}} if dataset else {"chat": {}}
    return tomli_w.dumps({"format": STUDY_FORMAT, "name": name, **start, "report": {}})


def groups_in(text: str) -> list[Group]:
    """`text` is valid TOML."""
    values, groups = tomllib.loads(text), []
    for stage in STAGES:
        stage.section.complete(values)
    for stage in STAGES:
        fields = list(_fields(stage.section.form_fields, stage.section.model, values, stage.name))
        if stage.is_optional:
            groups.append(Group(stage.label, fields, stage, stage.name in values))
        elif "dataset" not in values:
            groups.append(Group(stage.label, [*fields, *_fields(_FOR_CHATS, StudySettings, values)], stage))
    return groups + [
        Group(label, list(_fields(knobs, StudySettings, values))) for label, knobs in _SHARED.items()
    ]


def apply_form(text: str, form: QueryDict) -> str:
    """Only what was changed is written, so an untouched file keeps its comments."""
    values = tomllib.loads(text)
    for group in groups_in(text):
        if group.stage and group.stage.is_optional:
            if group.stage.name not in form.getlist("stage"):
                values.pop(group.stage.name, None)
                continue
            values.setdefault(group.stage.name, {})
        for field in group.fields:
            entered = _entered(field, form)
            if entered != field.value or (field.knob.start is not None and not group.is_on):
                _set(values, field.key, _as_stored(field, entered))
    return text if values == tomllib.loads(text) else tomli_w.dumps(values, multiline_strings=True)


def _fields(
    knobs: Sequence[FormField], model: type[BaseModel], values: dict[str, Any], section: str = ""
) -> Iterator[Field]:
    for knob in knobs:
        first, *inner = knob.key.split(".")
        default = model.model_fields[first].default if knob.start is None else knob.start
        for part in inner:
            default = getattr(default, part)
        key = ".".join(filter(None, [section, knob.key]))
        value: Any = values
        for part in key.split("."):
            value = value.get(part) if isinstance(value, dict) else None
        value = default if value is None else value
        if isinstance(default, list):  # one with settings of its own is shown by its name
            named = (
                [each.get("system") if isinstance(each, dict) else each for each in value]
                if isinstance(value, list)
                else []
            )
            value = [choice for choice in knob.choices if choice in named]
        elif isinstance(default, bool):
            value = bool(value)
        else:
            value = "" if value is None else str(value).strip()
        yield Field(key, knob, default, value)


def _entered(field: Field, form: QueryDict) -> Any:
    if field.widget == "several":
        return [choice for choice in field.knob.choices if choice in form.getlist(field.key)]
    if field.widget == "switch":
        return field.key in form
    return storable(str(form.get(field.key, field.value))).replace("\r\n", "\n").strip()


def _as_stored(field: Field, entered: Any) -> Any:
    """What is no number stays as it was typed, for the study file's own checks to explain."""
    if not isinstance(entered, str) or isinstance(field.default, str):
        return entered
    if (
        re.fullmatch(r"[1-9]\d{0,2}([, ]\d{3}){1,2}", entered)
        and not field.key.startswith("pay.")
        and not isinstance(field.default, Decimal)
    ):
        entered = re.sub("[, ]", "", entered)
    if re.fullmatch(r"[0-9]{1,3} ?%", entered) and field.key.endswith(("_share", ".train")):
        return Decimal(entered[:-1]) / 100
    if re.fullmatch(r"0|[1-9][0-9]{0,11}", entered):
        return int(entered)
    return (
        Decimal(entered.replace(",", "."))
        if re.fullmatch(r"[0-9]{0,12}[.,][0-9]{1,2}", entered) and not field.key.startswith("report.")
        else entered
    )


def _set(values: dict[str, Any], key: str, value: Any) -> None:
    *sections, last = key.split(".")
    for section in sections:
        if not isinstance(values.get(section), dict):
            values[section] = {}
        values = values[section]
    if value == "":
        values.pop(last, None)
    else:
        values[last] = value
