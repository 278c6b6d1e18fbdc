"""Relative captions: two images side by side, and the worker writes how the target differs."""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from random import Random
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from annotation.kinds.base import Answered, Control, Draft, Json, Kind, Quota, Sheet, Splits, TaskSettings
from annotation.kinds.references import read_line
from crowdchat.corpus.forms import FEEDBACK, PAIR, SEARCH
from crowdchat.corpus.items import Opening
from crowdchat.corpus.models import Conversation, Dataset
from crowdchat.corpus.pairs import Pair
from crowdchat.corpus.words import gist
from crowdchat.errors import Refusal
from crowdchat.sections import Amount, Line, Markdown, Whole
from crowdchat.studies.models import Study

MOST_IN_A_ROW = 2  # of one caption, since short ones do fit several pairs


def _as_one_word(written: object) -> object:
    is_alike = isinstance(written, str) and gist(written).replace("_", " ").replace(" ", "").startswith(
        "lookalike"
    )
    return "look-alike" if is_alike else written.lower() if isinstance(written, str) else written


class RelativeSettings(TaskSettings):
    title: Line = "Say how two images differ"
    description: Markdown = "You will see two images side by side, and write in a few words how they differ."
    instructions: Markdown = (
        "Imagine that you want the **target**, and a shop assistant shows you the other image. "
        "Say **how the target differs**, so that they can find it.\n\n"
        "Name the one or two clearest differences, as in “is red, with a higher heel”. "
        "If you can see none, skip the item."
    )
    answers_per_item: Quota = 2
    per_item: Amount = Decimal("0.08")
    splits: Splits = ["train", "validation", "test"]
    pairs: Annotated[Literal["random", "look-alike", "both"], BeforeValidator(_as_one_word)] = "both"
    pairs_per_target: Annotated[Whole, Field(ge=1, le=20)] = 1
    min_characters: Annotated[Whole, Field(ge=1, le=1000)] = 3
    max_characters: Annotated[Whole, Field(ge=10, le=5000)] = 300


class RelativeCaptions(Kind[RelativeSettings]):
    name = "relative"
    label = "Relative captions"
    summary = "For image search: workers see two images, and write how the target differs."
    settings_model = RelativeSettings
    protocol = SEARCH
    adds_references = True
    source = "image"
    needs = "two pictures in one split"
    train_share = 0.7

    def can_start_early(self, settings: RelativeSettings) -> bool:
        return False

    def sample_content(self) -> tuple[str, Json]:
        return FEEDBACK, {}

    def read_openings(self, dataset: Dataset, since: datetime | None, seed: int) -> list[Opening]:
        """Each image, as a target that has no partner yet."""
        images = (
            dataset.images.exclude(source="").order_by("pk").values_list("pk", "name", "picture", "split")
        )
        return [
            Pair(0, "", pk, name, bool(picture), split, "", "", "", frozenset(), None, ())
            for pk, name, picture, split in images
        ]

    def draft_items(
        self, settings: RelativeSettings, openings: Sequence[Opening], inputs: Json, random: Random
    ) -> Iterable[Draft]:
        """Both images of a pair are from one split, so that training never sees a test image."""
        from crowdchat.corpus.images.likeness import look_alikes  # noqa: PLC0415 (SciPy)

        targets = {each.image_id: each for each in openings if isinstance(each, Pair)}
        within = defaultdict(list)
        for pk, target in targets.items():
            within[target.split].append(pk)
        order = random.sample(list(targets), len(targets)) * settings.pairs_per_target
        ways = ["look-alike", "random"] if settings.pairs == "both" else [settings.pairs]
        wanted = [
            (pk, ways[(place // len(targets) + place % len(targets)) % len(ways)])
            for place, pk in enumerate(order[: settings.sample])
        ]
        alike: dict[int, list[int]] = {}
        for split, images in within.items():
            asked = {pk for pk, way in wanted if way != "random" and targets[pk].split == split}
            alike |= look_alikes(asked, images, settings.pairs_per_target, random)
        taken = {pk: {pk} for pk in targets}
        for pk, way in wanted:
            others = within[targets[pk].split]
            drawn = random.sample(others, min(len(others), len(taken[pk]) + 1))
            fitting = (other for other in (drawn if way == "random" else alike[pk]) if other not in taken[pk])
            if other := next(fitting, None):
                taken[pk].add(other)
                yield Draft([replace(targets[pk], shown_id=other)], FEEDBACK, {"drawn": way})

    def take_up(self, study: Study, drafts: Sequence[Draft]) -> Sequence[Draft]:
        """A pair is running, and so in no export, until it has a caption."""
        is_rehearsal = study.purpose == Study.Purpose.REHEARSAL
        pairs = Conversation.objects.bulk_create(
            (
                Conversation(
                    dataset_id=study.dataset_id,
                    public_id=f"p-{secrets.token_hex(8)}",
                    image_id=draft.shown[0].image_id,
                    first_shown_id=draft.shown[0].beside,
                    protocol=PAIR,
                    study_version=study.version.number,
                    origin=Conversation.Origin.REHEARSAL if is_rehearsal else Conversation.Origin.PEOPLE,
                )
                for draft in drafts
            ),
            2000,
        )
        return [
            replace(draft, shown=[replace(draft.shown[0], conversation_id=pair.pk, public_id=pair.public_id)])
            for draft, pair in zip(drafts, pairs, strict=True)
        ]

    def remarks(self, drafts: Sequence[Draft]) -> list[str]:
        has_train = any(draft.shown[0].split == "train" for draft in drafts)
        return (
            []
            if has_train or not drafts
            else ["no pair is in the train split, so no model can learn from them"]
        )

    def controls(self, settings: RelativeSettings, sheet: Sheet, inputs: Json) -> list[Control]:
        return [Control("text", "Unlike the image shown, the target…")]

    def read_answer(
        self, settings: RelativeSettings, sheet: Sheet, inputs: Json, form: Mapping[str, str]
    ) -> Json:
        return {"text": read_line(form, settings.min_characters, settings.max_characters)}

    def refuse_repeat(self, text: str, others: Sequence[str], own: Sequence[str]) -> None:
        if [gist(each) for each in own[-MOST_IN_A_ROW:]] == [gist(text)] * MOST_IN_A_ROW:
            raise Refusal(
                "repeat", "You keep writing that. Please name another difference between these two."
            )

    def rows(self, settings: RelativeSettings, sheet: Sheet, answer: Json) -> Iterator[Json]:
        yield {"drawn": sheet.content["drawn"], **answer}

    def summarise(self, settings: RelativeSettings, answered: Answered) -> Json:
        return {"pairs": len(answered), "captions": sum(len(answers) for _, answers in answered)}
