import csv
import json
import statistics

import pytest

from benchmarks.simulated import Design, plant_spammers
from tests.support.processes import refusal, run, run_json

SYSTEMS = ["Human", "=v_gen & $co$", "<b>t|gen"]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    design = Design(items=120, raters=20, workload_spread=0, means=(2.7, 2.0, 1.3))
    ratings, spammers, _ = plant_spammers(design.simulate(0), 0.2, 0)
    rows = [
        (ratings.rater.names[rater], item, SYSTEMS[system], value, ["question", "response"][item % 2], "test")
        for rater, item, system, value in zip(
            ratings.rater.codes, ratings.item.codes, ratings.system.codes, ratings.value, strict=True
        )
    ]
    path = tmp_path_factory.mktemp("scores") / "ratings.csv"
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("rater", "item", "system", "rating", "task", "split"), *rows])
    return path, rows, spammers


@pytest.mark.e2e
def test_the_scores_are_the_means_of_the_kept_raters_and_need_no_home(planted, tmp_path):
    path, rows, spammers = planted
    scores = run_json("score", "ratings", path, cwd=tmp_path, CROWDCHAT_HOME="")
    assert list(tmp_path.iterdir()) == []
    assert (list(scores["overall"][0]["systems"]), set(scores["excluded"])) == (SYSTEMS, spammers)
    for found, dropped in ((scores, spammers), (scores["unfiltered"], set())):
        for group in (*found["overall"], *found["groups"]):
            for system, score in group["systems"].items():
                given = [
                    r[3] for r in rows if r[2] == system and r[0] not in dropped and group["task"] == r[4]
                ]
                assert (score["mean"], score["n"]) == (pytest.approx(statistics.mean(given)), len(given))
                assert score["low"] < score["mean"] < score["high"]
    assert [group["task"] for group in scores["groups"]] == ["question", "response"]
    for table, before in zip(scores["overall"], scores["unfiltered"]["overall"], strict=True):
        assert table["alpha"] > before["alpha"]
        assert [each["p"] <= each["p_holm"] < 0.001 for each in table["comparisons"]] == [True] * 3


def test_a_verdict_can_be_overruled_either_way(planted):
    path, rows, spammers = planted
    pardoned, honest = min(spammers), min({row[0] for row in rows} - spammers)
    scores = run_json("score", "ratings", path, "--keep", pardoned, "--exclude", honest)
    assert set(scores["excluded"]) == spammers - {pardoned} | {honest}
    assert run_json("score", "ratings", path, "--filter", "none")["excluded"] == {}
    assert 'ratings.csv: --keep names "nobody"' in refusal("score", "ratings", path, "--keep", "nobody")


def test_every_output_is_repeatable_and_keeps_names_as_text(planted, tmp_path):
    for folder in "ab":
        done = run("score", "ratings", planted[0], "--out", tmp_path / folder)
    assert "Excluded 4 of 20 raters" in done.stdout
    files = {path.name: path.read_bytes() for path in (tmp_path / "a").iterdir()}
    assert files == {path.name: path.read_bytes() for path in (tmp_path / "b").iterdir()}
    assert [files[f"scores.{kind}"][:4] for kind in ("png", "pdf", "svg")] == [b"\x89PNG", b"%PDF", b"<?xm"]
    best = json.loads(files["scores.json"])["groups"][0]["systems"]["Human"]
    assert rf"Human & \textbf{{{best['mean']:.2f}}} [{best['low']:.2f}, " in files["scores.tex"].decode()
    assert rb"=v\_gen \& \$co\$ & " in files["scores.tex"]
    assert rb"| \<b\>t\|gen | " in files["scores.md"]
    for name in ("scores.csv", "comparisons.csv"):
        assert b",'=v_gen" in files[name]
        assert b",=v_gen" not in files[name]
