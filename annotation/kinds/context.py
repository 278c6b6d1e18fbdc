"""Context effectiveness: how much a question needs the image, and the text, to sound natural."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from random import Random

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
from crowdchat.sections import Limit, Line, Markdown

_ASKED = {"image": "How much does the question need the photo?", "text": "How much does it need the remark?"}


class ContextSettings(JudgedSettings):
    title: Line = "What does a question depend on?"
    description: Markdown = (
        "You will see a photo, a remark and a question, and say what the question depends on."
    )
    instructions: Markdown = (
        "Someone shared a photo with a remark, and a friend asked a question.\n\n"
        "Imagine the photo were missing: would the question **still sound natural**? "
        "The less it would, the more it needs the photo. Then do the same for the remark."
    )
    answers_per_item: Quota = 3
    sample: Limit = 600
    labels: Scale = ["Not at all", "Somewhat", "Very much"]


class ContextEffectiveness(Kind[ContextSettings]):
    name = "context"
    label = "Context effectiveness"
    summary = "Judges say how much each question needs the photo, and the remark before it."
    settings_model = ContextSettings

    def draft_items(
        self, settings: ContextSettings, openings: Sequence[Opening], inputs: Json, random: Random
    ) -> Iterable[Draft]:
        return [Draft([opening]) for opening in one_for_each_question(openings) if opening.context]

    def controls(self, settings: ContextSettings, sheet: Sheet, inputs: Json) -> list[Control]:
        return [Control(name, label, choices=numbered(settings.labels)) for name, label in _ASKED.items()]

    def read_answer(
        self, settings: ContextSettings, sheet: Sheet, inputs: Json, form: Mapping[str, str]
    ) -> Json:
        return {control.name: control.chosen(form) for control in self.controls(settings, sheet, inputs)}

    def scores(self, settings: ContextSettings, sheet: Sheet, answer: Json) -> Iterator[Score]:
        return (Score([""], answer[name], name) for name in _ASKED)

    def rows(self, settings: ContextSettings, sheet: Sheet, answer: Json) -> Iterator[Json]:
        yield {f"needs_{name}": answer[name] for name in _ASKED}

    def summarise(self, settings: ContextSettings, answered: Sequence[tuple[Sheet, Sequence[Json]]]) -> Json:
        """The share of answers at each point of the scale."""
        given = [answer for _, answers in answered for answer in answers]
        return {
            f"needs_{name}": {
                label: sum(answer[name] == value for answer in given) / len(given)
                for value, label in numbered(settings.labels)
            }
            for name in _ASKED
        }
