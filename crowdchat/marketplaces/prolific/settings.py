"""The [recruit.prolific] section of a study file."""

from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator, model_validator

from crowdchat.sections import Line, Section, Whole, matching, one_of

DEVICES = ("desktop", "tablet", "mobile")
ProlificId = Annotated[
    str, matching("[A-Za-z0-9]{1,64}", "must be an id, as in the address of its page on Prolific")
]


class Filter(Section):
    filter_id: Line
    selected_values: list[Line] | None = None
    selected_range: dict[Literal["lower", "upper"], int | float | str] | None = None

    @model_validator(mode="after")
    def _selects(self) -> "Filter":
        if bool(self.selected_values) == bool(self.selected_range):
            raise ValueError("needs either selected_values or selected_range")
        return self


class ProlificSettings(Section):
    workspace: ProlificId | None = None
    project: ProlificId | None = None
    signed_url: bool = False
    filters: list[Filter] = Field(default=[], max_length=100)
    stay_minutes: Annotated[Whole, Field(ge=1, le=600)] = 30
    devices: list[Annotated[str, one_of(*DEVICES)]] = Field(default=list(DEVICES), min_length=1, max_length=3)
    content_warnings: list[Annotated[str, one_of("sensitive", "explicit")]] = Field(default=[], max_length=2)
    content_warning_details: Line | None = None

    @field_validator("content_warning_details")
    @classmethod
    def _explains_a_warning(cls, details: str | None, info: ValidationInfo) -> str | None:
        if details and info.data.get("content_warnings") == []:
            raise ValueError('is shown only with a warning; set content_warnings = ["sensitive"]')
        return details
