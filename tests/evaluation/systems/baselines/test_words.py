import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluation.systems.baselines.words import END, NEXT_TURN, SPECIALS, UNKNOWN, Vocabulary, tokenise


@pytest.mark.parametrize(
    "text",
    [
        "Did you get hurt?",
        "No, I can't. It costs $3.50 (or 1,000 yen)!",
        'He said "hello" to Anna at 10:30...',
        "Nice :) Is it well-made?",
        "¿Qué es eso?",
        "这是什么？",
        "コーヒーですか。",
        "สุนัขตัวนี้ชื่ออะไร",
        "यह क्या है?",
        "Wow 🎉",
    ],
)
def test_what_a_model_writes_looks_as_people_wrote_it(text):
    vocabulary = Vocabulary.of([text], 100)
    assert vocabulary.decode(vocabulary.encode(text)) == text


def test_a_word_is_spelt_as_within_sentences_and_capitalised_at_their_start():
    vocabulary = Vocabulary.of(["Dogs like Paris", "I like dogs. Yes", "so do I"], 100)
    assert vocabulary.decode(vocabulary.encode("yes i like PARIS dogs")) == "Yes I like Paris dogs"


def test_the_vocabulary_keeps_the_most_frequent_words_and_marks_the_turns():
    vocabulary = Vocabulary.of(["a a a b b c"], 5)
    assert vocabulary.spellings == [*SPECIALS, "a", "b"]
    assert vocabulary.encode_turns("a c", "b") == [3, UNKNOWN, NEXT_TURN, 4, END]
    assert vocabulary.encode_turns("", "") == [END]


@given(st.text() | st.sampled_from(["<EOS>", "a <UTT> b <unk>"]))
def test_no_text_is_lost_or_taken_for_a_special_token(text):
    assert len("".join(tokenise(text))) >= len("".join(text.split()))
    assert min(Vocabulary.of([text], 1000).encode(text), default=3) >= len(SPECIALS)


@pytest.mark.parametrize(
    ("seen", "new", "tokens_a_word"),
    [("Is it red?", "It is red", 1), ("这是你的猫吗？", "这猫是你的", 2), ("แมวตัวนี้น่ารัก", "ตัวนี้แมว", 3)],
)
def test_a_new_sentence_is_made_of_known_tokens_in_any_script(seen, new, tokens_a_word):
    vocabulary = Vocabulary.of([seen], 100)
    assert (UNKNOWN in vocabulary.encode(new), vocabulary.tokens_a_word) == (False, tokens_a_word)
