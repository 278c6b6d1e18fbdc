"""What a chat model is asked, and what of its answer a rater sees."""

import re

from evaluation.baselines.items import Query
from evaluation.baselines.settings import VlmSettings

_PLACEHOLDER = re.compile(r"\{(context|question)\}")


def prompt_for(settings: VlmSettings, item: Query) -> str:
    """A line whose placeholders are all empty is left out, unless it is the only one."""
    lines = (settings.question_prompt if item.task == "question" else settings.response_prompt).splitlines()

    def is_wanted(line: str) -> bool:
        filled = [getattr(item, name) for name in _PLACEHOLDER.findall(line)]
        return any(filled) or not filled

    return _PLACEHOLDER.sub(
        lambda name: getattr(item, name[1]), "\n".join([*filter(is_wanted, lines)] or lines)
    )


def unquoted(answer: str) -> str:
    """Quotation marks around a whole line would give the model away."""
    return re.sub(r'^["“]([^"“”]*)["”]$', r"\1", answer.strip())
