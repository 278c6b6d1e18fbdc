"""The [chat] section of a study file."""

import json
from functools import cached_property
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, ValidationInfo, field_validator

from crowdchat.sections import Limit, Section, Whole, parse_section
from lobby.protocols import PROTOCOLS, build_protocol
from lobby.protocols.base import Protocol

if TYPE_CHECKING:
    from crowdchat.studies.models import StudyVersion

Seconds = Annotated[Whole, Field(ge=1, le=86_400)]
Characters = Annotated[Whole, Field(ge=1, le=5000)]


class Timers(Section):
    wait_seconds: Seconds = 300
    ready_seconds: Seconds = 30
    pick_seconds: Seconds = 120
    turn_seconds: Seconds = 180
    reconnect_seconds: Seconds = 60


class ChatSettings(Section):
    protocol: str = "igc"
    turns: Annotated[Whole, Field(ge=2, le=1_000_000)] = 6
    min_characters: Characters = 1
    max_characters: Characters = Field(default=300, validate_default=True)
    require_question: bool = True
    allow_paste: bool = True
    ask_for_rating: bool = True
    chats_per_worker: Limit = 20
    broken_chats_per_worker: Limit = 3
    repeat_partners: bool = False
    uses_per_image: Limit = 1
    target_conversations: Limit = None
    expected_seconds: Seconds = 240
    practice_bot_after_seconds: Seconds | None = None
    timers: Timers = Timers()

    @field_validator("protocol")
    @classmethod
    def _known_protocol(cls, name: str) -> str:
        if name.lower() not in PROTOCOLS:
            raise ValueError("must be " + " or ".join(f'"{known}"' for known in PROTOCOLS))
        return name.lower()

    @field_validator("max_characters")
    @classmethod
    def _not_below_minimum(cls, most: int, info: ValidationInfo) -> int:
        if most < info.data.get("min_characters", 1):
            raise ValueError(f"is {most}, below min_characters; raise it, or lower that")
        return most

    @cached_property
    def rules(self) -> Protocol:
        return build_protocol(self.protocol, self)


def chat_settings(version: "StudyVersion") -> ChatSettings:
    return parse_section(ChatSettings, json.dumps(version.values["chat"]))
