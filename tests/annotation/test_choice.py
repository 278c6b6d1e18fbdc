"""Exports and releases say which openings [best] kept."""

import json

import pytest

from annotation.actions.opening import advance
from crowdchat.corpus.queries import conversation_records, find_dataset
from tests.support.processes import run_json
from tests.support.releases import conversations_in
from tests.support.tasks import lease, submit, task_set
from tests.support.world import change, enrol

BEST = '[best]\nanswers_per_item = 1\nfilter = "none"\n'
TWIN_AND_UNJUDGED = "twin,3.png,Remark number 3,Original question 3?,Other\nx,gone.png,Hi,Why?,\n"


def judge(study, points):
    worker = enrol(study)
    while held := lease(worker):
        submit(held, lambda control: points[int(held.item.panels[0]["conversation"][1:])])
    advance(task_set(study).pk)


def kept_in(dataset):
    return {
        each["id"]: (each["kept"], each["kept_by"]) for each in conversation_records(dataset.conversations)
    }


@pytest.fixture
def judged(task_study):
    study = task_study(BEST, count=4, extra_rows=TWIN_AND_UNJUDGED)
    assert set(map(str, kept_in(study.dataset).values())) == {"(None, [])"}
    judge(study, [1, 2, 4, 5])
    return study


def test_each_judged_conversation_says_whether_it_was_kept_until_the_choice_is_open_again(judged):
    yes, no, unjudged = (True, [judged.name]), (False, []), (None, [])
    assert kept_in(judged.dataset) == {"c0": no, "c1": no, "c2": yes, "c3": yes, "twin": yes, "x": unjudged}
    change(judged, best__answers_per_item=2)
    assert all(each == unjudged for each in kept_in(judged.dataset).values())


def test_two_studies_of_one_dataset_each_keep_their_own(judged, task_study):
    judge(second := task_study(BEST, dataset=judged.dataset), [5, 1, 2, 4])
    found = kept_in(judged.dataset)
    assert [found[id] for id in ("c0", "c1", "c3")] == [
        (True, [second.name]),
        (False, []),
        (True, sorted([judged.name, second.name])),
    ]


@pytest.mark.parametrize(
    ("format", "file"), [("jsonl", "a.jsonl"), ("parquet", "a.parquet"), ("table", "a.csv")]
)
def test_it_survives_an_export_and_an_import(judged, tmp_path, format, file):
    run_json("export", judged.name, "--format", format, "--out", tmp_path / file)
    run_json("import", f"copy-{format}", tmp_path / file, "--no-fetch")
    assert kept_in(find_dataset(f"copy-{format}")) == kept_in(judged.dataset)


@pytest.mark.e2e
def test_a_release_holds_it_and_its_card_explains_it(judged, tmp_path):
    run_json("release", judged.name, "--out", out := tmp_path / "release")
    assert {each["id"] for each in conversations_in(out) if each["kept"]} == {"c2", "c3", "twin"}
    assert "`kept` says whether" in (out / "README.md").read_text()
    assert "conversations/kept" in json.dumps(json.loads((out / "croissant.json").read_bytes()))
