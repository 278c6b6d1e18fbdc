"""The paper's two tasks, as items with their references.

Questions that share an image and a context answer one item. So do responses that also share the question.
"""

from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from crowdchat.corpus.models import Dataset, Turn
from crowdchat.corpus.questions import is_question

CONTEXT, QUESTION, RESPONSE = 1, 2, 3


class Item(NamedTuple):
    image_id: int
    context: str
    question: str = ""  # empty in the question task


@dataclass
class Items:
    """Each item's references, as the ids of their turns."""

    question: dict[Item, list[int]] = field(default_factory=dict)
    response: dict[Item, list[int]] = field(default_factory=dict)
    not_a_question: int = 0  # conversations left out, because their second turn asks nothing


def collect_items(dataset: Dataset) -> Items:
    turns = Turn.objects.filter(conversation__in=dataset.usable_conversations(), number__lte=RESPONSE)
    rows = turns.order_by("conversation", "number").values_list(
        "conversation", "conversation__image", "number", "pk", "text"
    )
    items = Items()
    for (_, image_id), opening in groupby(rows.iterator(), itemgetter(0, 1)):
        ids, texts = {}, {}
        for _, _, number, pk, text in opening:
            ids[number], texts[number] = pk, " ".join(text.split())
        if QUESTION in texts and not is_question(texts[QUESTION]):
            items.not_a_question += 1
            continue
        context = texts.get(CONTEXT, "")
        if QUESTION in ids:
            items.question.setdefault(Item(image_id, context), []).append(ids[QUESTION])
        if RESPONSE in ids:
            items.response.setdefault(Item(image_id, context, texts.get(QUESTION, "")), []).append(
                ids[RESPONSE]
            )
    return items
