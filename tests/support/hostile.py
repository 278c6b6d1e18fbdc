"""Strategies for input that breaks careless software."""

from typing import get_args

from hypothesis import strategies as st

from lobby.frames import Frame

FRAME_TYPES = [name for model in get_args(Frame) for name in get_args(model.model_fields["type"].annotation)]
FRAME_FIELDS = sorted({field for model in get_args(Frame) for field in model.model_fields} - {"type"})

_PIECES = [
    *(
        "\0",
        "\ud800",
        "\udcff",
        "\ufeff",
        "\u2028",
        "\r",
        "\n",
        "\t",
        '"',
        "'",
        "\\",
        ",",
        ";",
        "/",
        "..",
        "~",
        "%",
        "{",
    ),
    *(
        "***",
        "---",
        "=1",
        "-1",
        "0",
        "3",
        "1e999",
        "nan",
        "²",
        "9" * 30,
        "9" * 5000,
        "a",
        "a.png",
        "why?",
        "🎉",
    ),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "question", "train"),
]
texts = st.lists(st.sampled_from(_PIECES[:3]) | st.sampled_from(_PIECES), max_size=3).map("".join)
scalars = texts | st.booleans() | st.integers(-2, 9) | st.sampled_from([2**31, 2**63, 10**30]) | st.floats()
json_values = st.recursive(
    texts | scalars | st.none(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=3,
)
