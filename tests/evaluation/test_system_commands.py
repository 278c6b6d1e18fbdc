import json
import subprocess
import sys

import pytest

from crowdchat.studies.models import Study
from evaluation.models import Job
from tests.support.bucket import emulated_bucket
from tests.support.processes import environment, refusal, run_json
from tests.support.systems import OWN_SYSTEM, toy_dataset
from tests.support.world import write_files


@pytest.fixture
def dataset(database, tmp_path):
    return toy_dataset(write_files(tmp_path, {"own.py": OWN_SYSTEM}), validation=[])


@pytest.mark.parametrize(
    "arguments",
    [
        "train v-gen --data d",
        "generate vlm --data d --out o",
        "candidates v-ret --data d --out o",
        "features d",
    ],
)
@pytest.mark.e2e
def test_without_the_extra_a_command_says_how_to_install_it(tmp_path, arguments):
    without_torch = "import sys; sys.modules['torch'] = None; from crowdchat.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", without_torch, *arguments.split()],
        env=environment(),
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert 'pip install ".[models]"' in done.stderr


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        ("generate v-gen --out o", "run `crowdchat train v-gen"),
        ("generate v-ret --out o --split validation", "choose --split test or train"),
        ("generate v-ret --out data.csv/o", "cannot be written"),
        ("train vlm", "needs no training"),
        ("candidates t-gen:reranked --out new/study", "reranking is tuned on validation data"),
    ],
)
def test_a_refused_command_leaves_nothing_behind(dataset, tmp_path, arguments, why):
    before = (Job.objects.count(), Study.objects.count(), set(tmp_path.iterdir()))
    assert why in refusal(*arguments.split(), "--data", dataset.name, cwd=tmp_path)
    assert (Job.objects.count(), Study.objects.count(), set(tmp_path.iterdir())) == before


@pytest.mark.e2e
def test_files_of_candidates_get_the_same_bleu_as_when_they_were_generated(dataset, tmp_path):
    about = ("--data", dataset.name)
    generated = run_json(
        "generate", "own.py:Echo", *about, "--out", "a.jsonl", "--set", "prefix=Is the", cwd=tmp_path
    )
    assert json.loads((tmp_path / "a.jsonl").read_text().splitlines()[0])["text"].startswith("Is the c12")
    write_files(tmp_path, {"exact.csv": "Image;Text\n12.png;is the car red?\nabsent.png;Why?"})
    found = run_json(
        "evaluate", "a.jsonl", "exact.csv", *about, "--task", "question", "--out", "r", cwd=tmp_path
    )
    systems = found["bleu"][0]["systems"]
    assert systems["Echo"] == generated["bleu"][0]["systems"]["Echo"]
    assert (round(systems["exact"]["multi"]["bleu"]), len(found["notes"])) == (100, 1)
    assert "not strictly comparable" in (tmp_path / "r/bleu.md").read_text()


@pytest.mark.e2e
def test_models_and_checkpoints_can_live_in_a_bucket(dataset, tmp_path):
    with emulated_bucket() as (bucket, variables):
        settings = ("--epochs", 2, "--set", "hidden_size=4", "--set", "checkpoint_seconds=0")
        run_json("train", "t-gen", "--data", dataset.name, "--name", "far", *settings, **variables)
        assert [each.key.split("/")[0] for each in bucket.objects.all()] == ["models"]
        found = run_json(
            "generate", "far", "--data", dataset.name, "--out", tmp_path / "o.jsonl", **variables
        )
        assert found["candidates"] == 6
        run_json("model", "remove", "far", **variables)
        assert list(bucket.objects.all()) == []
