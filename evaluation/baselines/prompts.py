"""What a chat model is asked, and what of its answer a rater sees."""

import re
from itertools import cycle

from evaluation.baselines.items import Query
from evaluation.baselines.settings import VlmSettings

_PLACEHOLDER = re.compile(r"\{(context|question|history)\}")


def prompt_for(settings: VlmSettings, item: Query) -> str:
    rounds = " ".join(f"{mark} {text}" for mark, text in zip(cycle(["Q:", "A:"]), item.history))
    template = getattr(settings, f"{item.task}_prompt")
    return filled(template, context=item.context, question=item.question, history=rounds)


def filled(template: str, **values: str) -> str:
    """A line whose placeholders are all empty is left out, unless it is the only one."""

    def is_wanted(line: str) -> bool:
        found = [values[name] for name in _PLACEHOLDER.findall(line)]
        return any(found) or not found

    lines = template.splitlines()
    return _PLACEHOLDER.sub(lambda name: values[name[1]], "\n".join([*filter(is_wanted, lines)] or lines))


def unquoted(answer: str) -> str:
    """Quotation marks around a whole line would give the model away."""
    return re.sub(r'^["“]([^"“”]*)["”]$', r"\1", answer.strip())
