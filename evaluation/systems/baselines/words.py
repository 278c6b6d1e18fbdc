"""From text to lower-case tokens and back, so that a rater cannot tell a model by its typography."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise

import regex

from crowdchat.corpus.words import UNSPACED, length_in_words

END, UNKNOWN, NEXT_TURN = range(3)
SPECIALS = ("<EOS>", "<UNK>", "<UTT>")
MOST_CONTEXT_TOKENS = 200

_UNSPACED = rf"{UNSPACED}\u3000-\u30ff\uff01-\uff1f"  # with their punctuation; a character is a token
_MARKS = r"!-/:-@\[-`{-~¡¿«»–—“”‘…،؟।" + _UNSPACED
_WORD = rf"[^\s{_MARKS}]+"
_TOKEN = regex.compile(
    rf"[:;]-?[()DP](?!\w)|{_WORD}(?:(?:['-]|(?<=\d)[.,:/](?=\d)){_WORD})*|([!-~])\1*|[{_UNSPACED}]\p{{M}}*|\S"
)
_NO_SPACE_BEFORE = regex.compile(rf"[.,!?;:%)\]/”»…،؟।{_UNSPACED}\p{{M}}]+|'")
_SMILEY = regex.compile(r"[:;]-?[()DP]")
_NO_SPACE_AFTER = regex.compile(rf"[(\[/$#@“‘«¡¿{_UNSPACED}]\p{{M}}*")
_SENTENCE_END = regex.compile(r"[.!?]+|[¡¿]")


def _as_written(text: str) -> list[str]:
    return [found[0] for found in _TOKEN.finditer(text.replace("’", "'"))]


def tokenise(text: str) -> list[str]:
    return [token.lower() for token in _as_written(text)]


def detokenise(tokens: Sequence[str]) -> str:
    text, is_attached, begins_sentence, in_quotes = "", True, True, False
    for token in tokens:
        closes_quote = token == '"' and in_quotes
        closes = _NO_SPACE_BEFORE.fullmatch(token) and not _SMILEY.fullmatch(token)
        in_quotes ^= token == '"'
        text += "" if is_attached or closes_quote or closes else " "
        text += token[0].upper() + token[1:] if begins_sentence and token.islower() else token
        is_attached = bool(_NO_SPACE_AFTER.fullmatch(token)) or (token == '"' and in_quotes)
        begins_sentence = bool(_SENTENCE_END.fullmatch(token)) or (begins_sentence and is_attached)
    return text


class Vocabulary:
    """`spellings` holds each word as it is most often written within a sentence: "I", "Paris", "dog"."""

    def __init__(self, spellings: Sequence[str]) -> None:
        self.spellings = list(spellings)
        self._numbers = {
            word.lower(): number for number, word in enumerate(spellings) if word not in SPECIALS
        }

    @classmethod
    def of(cls, texts: Iterable[str], size: int) -> "Vocabulary":
        """The most frequent words. `size` includes the three special tokens."""
        counts, within = Counter[str](), Counter[str]()
        for text in texts:
            tokens = _as_written(text)
            counts.update(map(str.lower, tokens))
            within.update(token for before, token in pairwise(tokens) if before[-1] not in ".!?")
        usual = {token.lower(): token for token, _ in reversed(within.most_common())}
        return cls(
            [*SPECIALS, *(usual.get(word, word) for word, _ in counts.most_common(size - len(SPECIALS)))]
        )

    def __len__(self) -> int:
        return len(self.spellings)

    @cached_property
    def tokens_a_word(self) -> int:
        """Above 1 where most tokens are single characters, so that a limit on length allows as many words."""
        common = [token for token in self.spellings[len(SPECIALS) :][:200] if token[0].isalpha()]
        return round(len(common) / length_in_words(common)) if common else 1

    def encode(self, text: str) -> list[int]:
        return [self._numbers.get(token, UNKNOWN) for token in tokenise(text)]

    def encode_turns(self, first: str, *later: str) -> list[int]:
        """Never empty, since it ends with <EOS>."""
        turns = self.encode(first)
        for text in filter(None, later):
            turns += [NEXT_TURN, *self.encode(text)]
        return [*turns[-MOST_CONTEXT_TOKENS:], END]

    def tokens(self, numbers: Iterable[int]) -> list[str]:
        return [self.spellings[number].lower() for number in numbers]

    def decode(self, numbers: Iterable[int]) -> str:
        return detokenise([self.spellings[number] for number in numbers])
