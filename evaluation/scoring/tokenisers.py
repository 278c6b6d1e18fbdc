"""Choosing the sacrebleu tokeniser that suits a text's script."""

from collections.abc import Iterable

import regex

from crowdchat.corpus.words import UNSPACED

TOKENISERS = ("13a", "zh", "char", "intl", "none", "ja-mecab", "ko-mecab")  # those that download nothing
TELLING_SHARE = 0.1  # of the letters, so that a quoted name changes nothing

_LETTERS, _UNSPACED, _HAN = (regex.compile(f"[{each}]") for each in (r"\p{L}\p{M}", UNSPACED, r"\p{Han}"))


def tokeniser_for(references: Iterable[str]) -> str:
    """`zh` for Chinese, `char` for other scripts without spaces, and otherwise sacrebleu's default."""
    letters = unspaced = han = 0
    for text in references:
        letters += len(_LETTERS.findall(text))
        if not text.isascii():
            unspaced += len(_UNSPACED.findall(text))
            han += len(_HAN.findall(text))
    if unspaced <= TELLING_SHARE * letters:
        return "13a"
    return "zh" if unspaced - han <= TELLING_SHARE * unspaced else "char"
