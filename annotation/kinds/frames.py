"""Frame labels: the frames that the image, the context and the question evoke, and the question's slot."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from difflib import get_close_matches
from pathlib import Path
from random import Random
from statistics import fmean

from annotation.kinds.base import (
    Control,
    Draft,
    Json,
    Kind,
    Quota,
    Sheet,
    TaskSettings,
    one_for_each_question,
)
from crowdchat.corpus.items import Opening
from crowdchat.corpus.tables.columns import Columns, cell_text, list_in
from crowdchat.corpus.tables.reading import read_table_file
from crowdchat.corpus.text import one_line
from crowdchat.errors import InputError, Refusal
from crowdchat.sections import Amount, FormField, Limit, Line, Markdown

NONE = "none"
MOST_FRAMES = 10_000
INVENTORY_COLUMNS = Columns(
    {
        "frame": ["frame", "frames", "frame name"],
        "slots": ["slots", "slot", "frame elements", "frame element", "elements", "roles", "FEs"],
    },
    one_of=["frame"],
    without_header='add one, with the columns "frame" and "slots"',
    also=r"slot[ _]?\d+$",
    lists=["slots"],
)
_PARTS = {"image": "The photo’s frame", "context": "The remark’s frame", "question": "The question’s frame"}
_OVERLAPS = (("image", "context"), ("question", "image"), ("question", "context"))


class FrameSettings(TaskSettings):
    title: Line = "Label the situations in a conversation"
    description: Markdown = (
        "You will label photos, remarks and questions with the kind of situation that each is about."
    )
    instructions: Markdown = (
        "A **frame** is a kind of situation, such as buying or cooking. Its **slots** are the parts that "
        "it has, such as the buyer or the price.\n\n"
        "Choose the frame that the photo calls to mind, then the remark's, then the question's, and the slot "
        "that the question asks about. Start typing to search the list. Choose *none* if nothing fits."
    )
    answers_per_item: Quota = 1
    per_item: Amount = Decimal("0.20")
    sample: Limit = 330
    inventory: Line = "frames.csv"


class FrameLabels(Kind[FrameSettings]):
    name = "frames"
    settings_model = FrameSettings
    label = "Frame labels"
    summary = "Workers label each photo, remark and question from a list of frames, which you upload."
    form_fields = (FormField("inventory", "File of frames", "A table with the columns frame and slots."),)
    form_uses_inputs = True

    def files(self, settings: FrameSettings) -> dict[str, list[str]]:
        return {"inventory": [settings.inventory]}

    def read_inputs(self, settings: FrameSettings, folder: Path, openings: Sequence[Opening]) -> Json:
        path = folder / settings.inventory
        frames: dict[str, list[str]] = {}
        spellings: dict[str, str] = {}
        frame = ""
        for row in read_table_file(path, INVENTORY_COLUMNS):
            frame = row["frame"] or frame  # a spreadsheet often names a frame once, beside its first slot
            if not frame:
                raise InputError(f"{path}, row {row.number}: the frame is empty; fill it in.")
            slots = frames.setdefault(spellings.setdefault(_plain(frame), frame), [])
            for cell in (text for column, text in row.cells.items() if column != "frame"):
                parts = map(cell_text, list_in(cell) or re.split(r"[;,|\n]", cell))
                slots += filter(None, map(str.strip, parts))
        if not 0 < len(frames) <= MOST_FRAMES:
            raise InputError(f"{path} must list from 1 to {MOST_FRAMES:,} frames; correct it.")
        return {"frames": {frame: list(dict.fromkeys(slots)) for frame, slots in frames.items()}}

    def draft_items(
        self, settings: FrameSettings, openings: Sequence[Opening], inputs: Json, random: Random
    ) -> Iterable[Draft]:
        return [Draft([opening]) for opening in one_for_each_question(openings) if opening.context]

    def controls(self, settings: FrameSettings, sheet: Sheet, inputs: Json) -> list[Control]:
        frames: dict[str, list[str]] = inputs["frames"]
        names, slots = [NONE, *sorted(frames)], sorted({slot for each in frames.values() for slot in each})
        controls = [Control(part, label, suggestions=names) for part, label in _PARTS.items()]
        return [
            *controls,
            Control("slot", "The slot that the question asks about", suggestions=[NONE, *slots]),
        ]

    def read_answer(
        self, settings: FrameSettings, sheet: Sheet, inputs: Json, form: Mapping[str, str]
    ) -> Json:
        frames: dict[str, list[str]] = inputs["frames"]
        answer = {part: _among(form.get(part, ""), list(frames), label) for part, label in _PARTS.items()}
        slots = frames.get(answer["question"], [])
        return answer | {
            "slot": _among(
                form.get("slot", "") if slots else NONE, slots, f"The slot of “{answer['question']}”"
            )
        }

    def rows(self, settings: FrameSettings, sheet: Sheet, answer: Json) -> Iterator[Json]:
        yield {f"{part}_frame": answer[part] for part in _PARTS} | {"question_slot": answer["slot"]}

    def summarise(self, settings: FrameSettings, answered: Sequence[tuple[Sheet, Sequence[Json]]]) -> Json:
        """Each item counts once. Two parts that both evoke nothing do not share a frame."""
        return {
            "overlap": {
                f"{a}_is_{b}": fmean(
                    fmean(one[a] == one[b] != NONE for one in answers) for _, answers in answered
                )
                for a, b in _OVERLAPS
            }
        }


def _plain(name: str) -> str:
    return one_line(name.replace("_", " ")).casefold()


def _among(written: str, names: Sequence[str], what: str) -> str:
    known = {_plain(name): name for name in [*names, NONE]}
    if _plain(written) in known:
        return known[_plain(written)]
    close = get_close_matches(_plain(written)[:200], known, n=5) if len(known) > 20 else list(known)
    hint = f" Try: {', '.join(known[name] for name in close)}." if close else ""
    raise Refusal("not_listed", f"{what} must be one from the list.{hint}")
