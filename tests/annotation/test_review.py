"""A rating stage with one spammer in it, from the filter to the report."""

import csv

import pytest

from annotation.actions.opening import advance
from annotation.actions.review import review_workers
from annotation.queries import leases_of, status_of
from crowdchat.studies.actions.review import review_conversation
from crowdchat.studies.queries import stage_for_newcomers
from tests.support.console import Console
from tests.support.processes import refusal, run, run_json
from tests.support.tasks import honestly, lease, task_set, work_through
from tests.support.world import earnings, enrol


@pytest.fixture
def reviewed(task_study):
    study = task_study('[rating]\ntasks = ["question"]\nanswers_per_item = 4\ncontrol_share = 0.5', count=10)
    spammer = enrol(study, worker_id=f"spam-{study.name}")
    work_through(spammer, lambda control: 3)
    for _ in range(3):
        work_through(enrol(study), honestly)
    for _ in range(2):
        advance(task_set(study).pk)
    return study, spammer


def test_a_spammer_is_excluded_with_a_reason_keeps_their_pay_and_the_items_are_topped_up(reviewed):
    study, spammer = reviewed
    status = status_of(task_set(study))
    assert (status["state"], status["answers"], list(status["excluded"])) == (
        "open",
        30,
        [spammer.worker.pseudonym],
    )
    assert (earnings(spammer.pk), lease(spammer)) == ({"item": 50}, None)
    assert "They answered 3 in" in Console(study).read("raters/")

    assert len(work_through(enrol(study), honestly)) == 10
    advance(task_set(study).pk)
    assert status_of(task_set(study)).items() >= {"state": "done", "answers": 40}.items()
    assert (leases_of(task_set(study)).count(), stage_for_newcomers(study)) == (50, None)


def test_a_ruling_outlasts_reviews_and_can_be_undone(reviewed):
    study, spammer = reviewed
    assert run_json("rater", "keep", study.name, spammer.worker.external_id)["rating"]["answers"] == 40
    advance(task_set(study).pk)
    assert status_of(task_set(study)).items() >= {"state": "done", "excluded": {}}.items()
    assert run_json("rater", "auto", study.name, spammer.worker.pseudonym)["rating"]["state"] == "open"
    assert "has not worked" in refusal("rater", "exclude", study.name, "nobody")


def test_the_report_scores_the_kept_raters_and_its_file_scores_the_same(reviewed, tmp_path):
    study, spammer = reviewed
    scores = run_json("report", study.name, "--out", tmp_path / "out")["scores"]
    means = {system: (found["mean"], found["n"]) for system, found in scores["systems"].items()}
    assert means == {"human": (3, 30), "good": (2, 30), "poor": (1, 30)}
    assert scores["unfiltered"]["systems"]["poor"]["mean"] == 1.5
    assert [(group["task"], group["split"]) for group in scores["groups"]] == [
        ("question", "validation"),
        ("question", "test"),
    ]
    assert "question, test" in run("report", study.name).stdout

    with (tmp_path / "out/rating.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert {row["rater"] for row in rows if row["excluded"] == "True"} == {spammer.worker.pseudonym}
    again = run_json("score", "ratings", tmp_path / "out/rating.csv", "--control", "(control)")
    assert again["excluded"].keys() == scores["excluded"].keys()
    assert {system: again["systems"][system] for system in means} == scores["systems"]


def test_an_exclusion_stands_when_its_evidence_is_set_aside(reviewed):
    study, spammer = reviewed
    for conversation in study.dataset.conversations.all()[:8]:
        review_conversation(conversation.pk, "excluded")
    review_workers(task_set(study).pk)
    assert list(status_of(task_set(study))["excluded"]) == [spammer.worker.pseudonym]
