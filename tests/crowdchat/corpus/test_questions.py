"""The sentences here are model-written."""

import pytest

from crowdchat.corpus.questions import is_question


@pytest.mark.parametrize(
    "text",
    [
        "really?",
        "これは何ですか？",
        "أين هذا؟",
        "where was this taken",
        "Wow, that's gorgeous! How long did it take",
        "omg did you win",
        "WHATS HIS NAME",
        "Isn’t that dangerous.",
        "nice bike is it yours or did you rent it",
        "In which city was this",
        "ever been back since",
        "I wonder how they got it up there",
        "That was cold, wasn't it",
        "How many people came",
        "How come",
    ],
)
def test_questions(text):
    assert is_question(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "That is nice.",
        "What a great dog!",
        "How lovely",
        "Have a great trip",
        "Can't wait to see more",
        "I know what you mean",
        "When I was young we had one too",
        "So do I",
        "Don't worry about it",
        "Whoever made that is a genius",
    ],
)
def test_statements(text):
    assert not is_question(text)
