from collections.abc import Sequence
from typing import Any

from django import template
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.token import Token

from crowdchat.payments.money import format_money

register = template.Library()
_markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


def _open_in_new_tab(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> Any:
    """Following a link in the same tab would take a worker out of their chat."""
    tokens[index].attrs |= {"target": "_blank", "rel": "noopener noreferrer"}
    return renderer.renderToken(tokens, index, options, env)


_markdown.add_render_rule("link_open", _open_in_new_tab)


@register.filter
def markdown(text: str) -> SafeString:
    return SafeString(_markdown.render(text))


@register.filter
def money(minor: int, currency: str) -> str:
    return format_money(minor, currency)


@register.filter
def in_words(code: str) -> str:
    return code.replace("_", " ")
