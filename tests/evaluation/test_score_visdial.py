import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdchat.errors import InputError
from evaluation.scoring.recall import ndcg, ranks_from, score_ranks
from evaluation.scoring.visdial import score_files
from tests.support.dialogs import toy_file, write_json
from tests.support.processes import run_json


def as_ours(expected):
    return pytest.approx(
        {key.replace("mean", "mean_rank"): value for key, value in expected.items()}, abs=1e-5
    )


def metrics(found):
    return {key: found[key] for key in ("mrr", "r@1", "r@5", "r@10", "mean_rank", "ndcg")}


@pytest.mark.e2e
def test_the_challenges_own_figures(outside_data, tmp_path):
    data = outside_data / "visdial"
    found = run_json(
        *("score", "visdial", data / "metrics_case/ranks_val_crowdsourced.json"),
        *("--dialogs", data / "visdial_1.0_val_crowdsourced.json"),
        *("--dense", data / "visdial_1.0_val_dense_annotations_crowdsourced.json"),
        CROWDCHAT_HOME=tmp_path / "none",
    )
    assert metrics(found) == as_ours(
        json.loads((data / "metrics_case/expected_val_crowdsourced.json").read_bytes())
    )
    assert not (tmp_path / "none").exists()

    case = json.loads((data / "metrics_case/small_case.json").read_bytes())
    ranks = [list(map(ranks_from, dialog)) for dialog in case["scores"]]
    assert ranks == case["expected_ranks"]
    rounds = (
        (
            ranks[d][r],
            case["gt_index"][d][r],
            case["gt_relevance"][d] if case["round_id"][d] == r + 1 else None,
        )
        for d in range(4)
        for r in range(3)
    )
    assert metrics(score_ranks(rounds)) == as_ours(case["expected"])


def test_a_case_worked_out_by_hand():
    found = score_ranks([([2, 1, 3], 0, [1, 0, 0.5]), ([1, 2, 3], 0, [0, 0, 0]), ([1, 2, 3], None, None)])
    assert metrics(found) == as_ours(
        {"mrr": 0.75, "r@1": 0.5, "r@5": 1, "r@10": 1, "mean": 1.5, "ndcg": 0.63093 / 1.315465}
    )
    assert (found["rounds"], found["dense_rounds"], found["dense_without_relevant"]) == (2, 1, 1)


@given(st.lists(st.sampled_from([0, 0.2, 0.6, 1]), min_size=1, max_size=30).filter(any), st.randoms())
def test_ndcg_is_one_for_the_best_order_and_never_more(relevance, chance):
    assert ndcg(ranks_from(relevance), relevance) == pytest.approx(1)
    assert 0 <= ndcg(ranks_from([chance.random() for _ in relevance]), relevance) <= 1 + 1e-12


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"ranks": [1, 2, 2, 4, 5]},
            r"entry 4 \(image_id 8, round_id 2\): .* no permutation of 1 to 5, as 3 is missing",
        ),
        ({"ranks": [0, 1, 2, 3, 4]}, "count ranks from 1"),
        ({"ranks": [True, 2, 3, 4, 5]}, "no permutation"),
        ({"ranks": [1, 2, 3]}, "it has 3 values; give one for each of 5"),
        ({"image_id": 9}, r"entry 4 \(image_id 9, round_id 2\): .* has no such image"),
        ({"round_id": 0}, "count rounds from 1"),
        ({"round_id": 3}, "has no options for that round"),
        ({"round_id": 1}, "an earlier entry is for the same round"),
        ({"round_id": None}, 'entry 4: it has no "round_id"'),
        (None, "lacks image_id 8, round_id 2; rank every round"),
    ],
)
def test_faulty_ranks_are_refused_with_their_place(tmp_path, change, message):
    dialogs = write_json(tmp_path / "dialogs.json", toy_file([7, 8]))
    *entries, last = (
        {"image_id": n, "round_id": r, "ranks": [1.0, 2, 3, 4, 5]} for n in (7, 8) for r in (1, 2)
    )
    assert score_files(write_json(tmp_path / "ranks.json", [last, *entries]), dialogs, None)["rounds"] == 4
    with pytest.raises(InputError, match=message):
        score_files(
            write_json(tmp_path / "ranks.json", [*entries, *([last | change] if change else [])]),
            dialogs,
            None,
        )
