import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdchat.errors import Refusal
from lobby.matching import match_in_order
from lobby.settings import ChatSettings


def rules(**settings):
    return ChatSettings(**settings).rules


def outcome(seat, number, text, **settings):
    try:
        return rules(**settings).accept(seat, number, text)
    except Refusal as refusal:
        return refusal.code


def test_the_picker_opens_and_they_alternate_for_six_turns():
    assert [rules().speaker(number) for number in range(8)] == [None, 0, 1, 0, 1, 0, 1, None]
    assert rules().picker == rules().speaker(1)
    assert [rules().is_finished(taken) for taken in (5, 6)] == [False, True]
    assert [rules().speaks_again(0, taken) for taken in (4, 5)] == [True, False]


@pytest.mark.parametrize(
    ("seat", "number", "text", "expected"),
    [
        (0, 1, "  Look at this \n", "Look at this"),
        (0, 1, "two\nlines  and\ttabs", "two\nlines  and\ttabs"),
        (0, 1, "👩‍👩‍👧", "👩‍👩‍👧"),
        (0, 1, "🎉" * 300, "🎉" * 300),
        (0, 1, "🎉" * 301, "too_long"),
        (0, 1, "", "too_short"),
        (0, 1, " \u200b\u3164\u2800\ufe0f", "too_short"),
        (0, 1, "a\0b", "bad_characters"),
        (0, 1, "half \ud83d", "bad_characters"),
        (1, 1, "Me first", "not_your_turn"),
        (0, 7, "One more", "not_your_turn"),
        (1, 0, "Before the start", "not_your_turn"),
        (1, 2, "That is nice.", "not_a_question"),
        (1, 2, "where was this taken", "where was this taken"),
        (1, 4, "That is nice.", "That is nice."),
    ],
)
def test_turns_are_judged(seat, number, text, expected):
    assert outcome(seat, number, text) == expected


def test_the_settings_change_the_rules():
    assert outcome(1, 2, "That is nice.", require_question=False) == "That is nice."
    assert outcome(0, 1, "Hi", min_characters=3) == "too_short"
    assert outcome(0, 7, "One more", turns=7) == "One more"


@pytest.mark.parametrize("turns", range(2, 12))
def test_the_practice_bot_keeps_the_rules(turns):
    for number in range(2, turns + 1, 2):
        line = rules(turns=turns).practice_line(number)
        assert outcome(1, number, line, turns=turns) == line


@given(st.text(st.characters(), max_size=400))
def test_accepted_text_is_what_was_typed_and_can_be_stored(text):
    result = outcome(0, 1, text)
    if result not in ("too_short", "too_long", "bad_characters"):
        assert result == text.strip()
        assert b"\0" not in result.encode()


@given(st.integers(0, 12), st.sets(st.frozensets(st.integers(0, 11), min_size=2, max_size=2)))
def test_matching_is_fair_and_leaves_no_possible_pair(count, kept_apart):
    def may_meet(a, b):
        return frozenset((a, b)) not in kept_apart

    free = list(range(count))
    for first, second in match_in_order(range(count), may_meet):
        assert not any(
            may_meet(earlier, other)
            for earlier in free
            if earlier < first
            for other in free
            if other != earlier
        )
        free.remove(first)
        assert second == next(other for other in free if may_meet(first, other))
        free.remove(second)
    assert not any(may_meet(a, b) for a in free for b in free if a != b)
