import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from annotation.ratings import Ratings
from benchmarks.intervals import FOUR, coverage
from benchmarks.simulated import Design
from evaluation.scoring.agreement import ordinal_alpha
from evaluation.scoring.means import SystemMeans, holm


@given(
    st.dictionaries(st.tuples(st.integers(0, 3), st.integers(0, 6)), st.sampled_from([-5, 0, 0.5, 1, 2, 40]))
)
def test_alpha_matches_the_krippendorff_package(table):
    assume(table)
    ratings = Ratings.of(*zip(*table, strict=True), [""] * len(table), table.values())
    matrix = np.full((4, 7), np.nan)
    for place, value in table.items():
        matrix[place] = value
    pairable = matrix[:, (~np.isnan(matrix)).sum(axis=0) > 1]
    found = ordinal_alpha(ratings.unit, ratings.value)
    if len(np.unique(pairable[~np.isnan(pairable)])) < 2:
        assert found is None
    else:
        assert found == pytest.approx(krippendorff.alpha(matrix, level_of_measurement="ordinal"))


def test_holms_correction():
    assert holm([0.01, None, 0.04, 0.03, 0.005]) == pytest.approx([0.03, None, 0.06, 0.06, 0.02])
    assert holm([0.7, 0.6]) == [1.0, 1.0]


def test_intervals_cover_the_truth_and_tests_keep_their_level():
    means, differences, false_findings = coverage(Design(items=40, raters=25, means=FOUR), studies=300)
    assert 0.93 <= means <= 0.98
    assert 0.93 <= differences <= 0.98
    assert false_findings <= 0.08


@pytest.mark.parametrize("source", ["item", "rater"])
def test_where_one_source_of_spread_is_all_there_is_the_interval_is_nearly_students(source):
    effects = np.random.default_rng(0).normal(size=50)
    raters, items = (grid.ravel() for grid in np.indices((50, 50)))
    ratings = Ratings.of(raters, items, [""] * 2500, effects[items if source == "item" else raters])
    found = SystemMeans(ratings).mean(0)
    expected = stats.ttest_1samp(effects, 0).confidence_interval()
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=0.005)


def test_the_test_is_paired():
    random = np.random.default_rng(0)
    raters, items, systems = (grid.ravel() for grid in np.indices((8, 30, 2)))
    value = 5 * random.normal(size=30)[items] + 5 * random.normal(size=8)[raters] + random.normal(systems / 2)
    found = SystemMeans(Ratings.of(raters, items, systems, value))
    assert found.mean(1).low < found.mean(0).value < found.mean(0).high
    assert found.differences()[1, 0].p < 0.01


@pytest.mark.parametrize("rows", [[("r", 1, 1), ("r", 2, 3)], [("a", 1, 1), ("b", 1, 3)]])
def test_one_rater_or_one_item_gives_no_interval(rows):
    rater, item, value = zip(*rows, strict=True)
    found = SystemMeans(Ratings.of(rater, item, ["s", "s"], value)).mean(0)
    assert (found.value, found.low, found.high) == (2, None, None)
