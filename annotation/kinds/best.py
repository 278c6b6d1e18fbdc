"""Pick the best: judges score, rank or vet openings, and only the chosen go on to later stages."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from hashlib import sha256
from random import Random
from statistics import fmean
from typing import Annotated, Literal

from pydantic import Field

from annotation.kinds.base import (
    Control,
    Draft,
    Json,
    JudgedSettings,
    Kind,
    Quota,
    Scale,
    Score,
    Sheet,
    numbered,
    one_for_each_question,
)
from crowdchat.corpus.items import Opening
from crowdchat.errors import Refusal
from crowdchat.sections import FormField, Line, Markdown, Whole

_PLACES = ("Best", "2nd", "3rd", "4th", "5th", "6th")
NO, YES = 1, 2


class BestSettings(JudgedSettings):
    title: Line = "Judge how conversations begin"
    description: Markdown = "You will see photos, each with a remark and a question about it, and judge them."
    instructions: Markdown = (
        "Someone shared a photo with a remark, and a friend asked a question.\n\n"
        "A good start is **natural**, **fits the photo**, and **invites a reply**. "
        "A poor one only describes the photo, makes no sense, or could be said of anything."
    )
    answers_per_item: Quota = 3
    method: Literal["score", "rank", "vet"] = "score"
    question: Line = "Is this a good start to a conversation?"
    labels: Scale = ["Very poor", "Poor", "Fair", "Good", "Very good"]
    group_size: Annotated[Whole, Field(ge=2, le=len(_PLACES) - 1)] = 4
    keep_share: Annotated[Decimal, Field(gt=0, le=1)] = Decimal("0.5")


class PickTheBest(Kind[BestSettings]):
    name = "best"
    label = "Pick the best"
    summary = "Judges score how each conversation begins, and the best go on to the later stages."
    settings_model = BestSettings
    form_fields = (
        FormField("keep_share", "Share to keep"),
        FormField("while_waiting", "Also offer it to workers who are waiting for a partner"),
    )

    def can_start_early(self, settings: BestSettings) -> bool:
        return settings.method != "rank" and super().can_start_early(settings)

    def count_panels(self, settings: BestSettings) -> int:
        return settings.group_size if settings.method == "rank" else 1

    def draft_items(
        self, settings: BestSettings, openings: Sequence[Opening], inputs: Json, random: Random
    ) -> Iterable[Draft]:
        judged = one_for_each_question(openings)
        if settings.method != "rank":
            return [Draft([opening]) for opening in judged]
        random.shuffle(judged)
        # Dealt out evenly, so that no opening is left with nothing to be ranked against.
        groups = min(math.ceil(len(judged) / settings.group_size), len(judged) // 2)
        return [Draft(judged[first::groups]) for first in range(groups)]

    def count_options(self, panels: Sequence[Json], content: Json) -> int:
        return len(panels)

    def controls(self, settings: BestSettings, sheet: Sheet, inputs: Json) -> list[Control]:
        labels = {"score": settings.labels, "vet": ["No", "Yes"], "rank": _PLACES[: len(sheet.panels)]}
        label = "Rank this start against the others" if settings.method == "rank" else settings.question
        choices = numbered(labels[settings.method])
        return [
            Control(f"a{place}", label, choices=choices, panel=place) for place in range(len(sheet.panels))
        ]

    def read_answer(
        self, settings: BestSettings, sheet: Sheet, inputs: Json, form: Mapping[str, str]
    ) -> Json:
        given = [control.chosen(form) for control in self.controls(settings, sheet, inputs)]
        if len(set(given)) < len(given):
            raise Refusal("tied", "Please give each one a different place.")
        return {"values": [value for _, value in sorted(zip(sheet.order, given, strict=True))]}

    def scores(self, settings: BestSettings, sheet: Sheet, answer: Json) -> Iterator[Score]:
        count = len(answer["values"])
        for option, value in enumerate(answer["values"]):
            # A rank becomes the share of the others that it beat, so that groups of any size compare.
            yield Score(
                [""], (count - value) / (count - 1) if settings.method == "rank" else value, option=option
            )

    def rows(self, settings: BestSettings, sheet: Sheet, answer: Json) -> Iterator[Json]:
        for panel, value in zip(sheet.panels, answer["values"], strict=True):
            yield {"item": panel["conversation"], "answer": value}

    def summarise(self, settings: BestSettings, answered: Sequence[tuple[Sheet, Sequence[Json]]]) -> Json:
        given: dict[str, list[float]] = {}
        for sheet, answers in answered:
            for answer in answers:
                for score in self.scores(settings, sheet, answer):
                    given.setdefault(sheet.panels[score.option]["conversation"], []).append(score.value)
        means = {conversation: fmean(values) for conversation, values in given.items()}
        # Ties fall by a fixed lot, so that neither early nor late conversations are favoured.
        ranked = sorted(means, key=lambda each: (-means[each], sha256(each.encode()).digest()))
        if settings.method == "vet":
            kept = [each for each in ranked if means[each] > (NO + YES) / 2]
        else:
            kept = ranked[: math.ceil(settings.keep_share * len(ranked))]
        return {"judged": len(ranked), "kept": kept, "scores": {each: means[each] for each in ranked}}
