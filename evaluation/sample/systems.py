"""Two systems that need neither training nor torch, so that the demo has candidates on any install."""

from collections.abc import Sequence

from evaluation.systems.baselines.items import Query


class Generic:
    """The same safe line for every photo."""

    def generate(self, items: Sequence[Query]) -> list[str]:
        return [
            "Where was this taken?" if item.task == "question" else "Yes, it was great." for item in items
        ]


class Echo:
    """Takes up the longest word that was said."""

    def generate(self, items: Sequence[Query]) -> list[str]:
        words = (
            max((item.question or item.context).split(), key=len).strip(".,!?").lower() for item in items
        )
        return [
            f"What do you mean by {word}?" if item.task == "question" else f"I had not thought about {word}."
            for item, word in zip(items, words, strict=True)
        ]
