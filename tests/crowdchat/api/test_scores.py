import subprocess
import sys

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import crowdchat
from tests.support.processes import run_json

ROWS = [
    {"rater": rater, "item": item, "system": system, "rating": base + (rater * item) % 2}
    for rater in range(1, 7)
    for item in range(8)
    for system, base in (("mine", 4), ("$their_s^$", 2))
]


@pytest.fixture
def file(tmp_path):
    pd.DataFrame(ROWS).to_csv(tmp_path / "ratings.csv", index=False)
    return tmp_path / "ratings.csv"


@pytest.mark.parametrize(
    "make",
    [
        list,
        pd.DataFrame,
        pl.DataFrame,
        pa.Table.from_pylist,
        lambda rows: pd.DataFrame(rows).set_index(["rater", "item"]),
        lambda rows: pd.DataFrame(rows).sample(frac=1, random_state=0).astype({"system": "category"}),
        lambda rows: pd.DataFrame([*rows, {**rows[0], "item": 99, "rating": "n/a"}]),
        lambda rows: pd.DataFrame([*rows, {**rows[0], "item": 99, "rating": None}]).convert_dtypes(),
        lambda rows: pl.DataFrame([*rows, {**rows[0], "item": 99, "rating": None}]),
    ],
)
def test_a_data_frame_scores_as_the_command_scores_its_file(file, make):
    printed = run_json("score", "ratings", file, "--filter", "none", "--scale", "1-5", "--exclude", "3")
    for source in (file, make(ROWS)):
        scores = crowdchat.score_ratings(source, filter="None", scale=(1, 5), exclude=3, missing="n/a")
        assert list(scores.systems) == ["mine", "$their_s^$"]
        for name, score in scores.systems.items():
            assert vars(score) == pytest.approx(printed["systems"][name])
        assert (scores.alpha, scores.excluded) == (pytest.approx(printed["alpha"]), printed["excluded"])
        assert scores.comparisons[0].difference == pytest.approx(2)


def test_a_code_for_no_answer_is_known_though_pandas_made_it_a_float(tmp_path):
    extra = [{**ROWS[0], "item": 90, "rating": 6}, {**ROWS[0], "item": 91, "rating": None}]
    (frame := pd.DataFrame([*ROWS, *extra])).to_csv(tmp_path / "r.csv", index=False)
    assert ",6.0" in (tmp_path / "r.csv").read_text()
    for source in (frame, tmp_path / "r.csv"):
        assert crowdchat.score_ratings(source, missing=6, filter="none").systems["mine"].mean == 4.25


def test_a_pivoted_frame_is_read_as_wide():
    wide = pd.DataFrame(ROWS).pivot(index=["rater", "item"], columns="system", values="rating")
    assert crowdchat.score_ratings(wide, wide=["system"], filter="none").systems["mine"].mean == 4.25


def test_several_criteria_are_never_taken_for_one():
    rows = [
        row | {"criterion": name, "rating": row["rating"] - less}
        for row in ROWS
        for less, name in enumerate("ab")
    ]
    scores = crowdchat.score_ratings(rows, filter="none")
    with pytest.raises(crowdchat.InputError, match="never pooled"):
        assert scores.systems
    assert [(each.criterion, each.systems["mine"].mean) for each in scores.overall] == [
        ("a", 4.25),
        ("b", 3.25),
    ]
    assert pl.from_arrow(scores.table()).filter(system="mine")["mean"].to_list() == [4.25, 3.25]


def test_a_plot_shows_in_a_notebook_with_names_as_text(file):
    figure = crowdchat.score_ratings(file, filter="none").plot()
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == ["mine", "$their_s^$"]
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_writing_spares_other_files(file, tmp_path):
    scores, other = crowdchat.score_ratings(file, filter="none"), tmp_path / "scores.csv"
    other.write_text("team,goals\nAjax,3\n")
    with pytest.raises(crowdchat.InputError, match="--force"):
        scores.write(tmp_path)
    assert other.read_text().startswith("team")
    scores.write(tmp_path, force=True)
    assert "mine" in other.read_text()


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("nowhere.csv", {}, "cannot be read"),
        (42, {}, "give a path or a data frame"),
        (pd.DataFrame(), {}, "holds no ratings"),
        ([{"a": 1}], {}, 'no column "rating"'),
        (ROWS, {"filter": "strict"}, "use one of robust"),
        (ROWS, {"keep": "nobody"}, '"nobody"'),
    ],
)
def test_a_mistake_is_an_input_error(source, options, message):
    with pytest.raises(crowdchat.InputError, match=message):
        crowdchat.score_ratings(source, **options)


@pytest.mark.e2e
def test_scoring_loads_neither_django_nor_torch(file):
    script = f"import crowdchat, sys; crowdchat.score_ratings({str(file)!r}).plot(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "evaluation.scoring.means" in loaded
    assert not {"django", "torch", "psycopg"} & set(loaded)
