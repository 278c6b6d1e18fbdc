import pytest

from crowdchat.corpus.models import Dataset
from crowdchat.errors import InputError
from crowdchat.studies.actions.lifecycle import move_study
from crowdchat.studies.models import Study
from tests.support.processes import refusal, run, run_json
from tests.support.world import change, picture, write_files

pytestmark = pytest.mark.usefixtures("database")


def test_a_study_from_init_to_close(tmp_path):
    file = tmp_path / "pilot/study.toml"
    assert run_json("init", file.parent) == {"name": "pilot", "study_file": str(file)}
    assert "exists already" in refusal("init", file.parent)
    created = run_json("study", "create", file)
    assert (created["state"], created["images"]["usable"], created["images"]["problems"]) == ("draft", 7, [])
    assert "study update" in refusal("study", "create", file)
    assert "/join/pilot/" in run("study", "launch", "pilot").stdout

    file.write_text(file.read_text().replace("target_conversations = 500", "target_conversations = 40"))
    updated = run_json("study", "update", file)
    assert (updated["changed"], updated["version"]) == (["chat.target_conversations"], 2)
    assert "0 of 40" in run("study", "status").stdout
    assert run_json("study", "close", file)["state"] == "closed"
    assert 'did you mean "pilot"' in refusal("study", "status", "pilto")


@pytest.mark.e2e
def test_init_uses_the_images_that_are_there_and_makes_no_home(tmp_path):
    write_files(tmp_path, {"mine/images/a.png": picture(1)})
    run_json("init", "mine", cwd=tmp_path, CROWDCHAT_HOME="")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.png", "images", "mine", "study.toml"]


def test_an_unreachable_target_is_refused_before_any_image_is_imported(tmp_path):
    write_files(
        tmp_path, {"study.toml": 'name = "far"\n[chat]\ntarget_conversations = 2', "images/a.png": picture(1)}
    )
    assert "at most 1 can be had" in refusal("study", "create", tmp_path)
    assert not Dataset.objects.filter(name="far").exists()


def test_a_target_that_broken_images_put_out_of_reach_is_refused_and_can_be_mended(tmp_path):
    files = {"study.toml": 'name = "near"\n[chat]\ntarget_conversations = 2', "images/a.png": picture(1)}
    done = run("study", "create", write_files(tmp_path, files | {"images/b.png": "broken"}))
    assert (done.returncode, Study.objects.filter(name="near").count()) == (1, 0)
    assert "Left out b.png: it is not an image" in done.stderr
    mended = run_json("study", "create", write_files(tmp_path, {"images/b.png": picture(2)}))
    assert (mended["images"]["usable"], mended["images"]["added"]) == (2, 1)


def test_the_moves_of_a_study(make_study):
    study = make_study(launch=False)
    with pytest.raises(InputError, match="launch it first"):
        move_study(study, "pause")
    verbs = ["launch", "launch", "pause", "pause", "resume", "close"]
    assert [move_study(study, verb).state for verb in verbs] == [
        "open",
        "open",
        "paused",
        "paused",
        "open",
        "closed",
    ]
    with pytest.raises(InputError, match="create a new study"):
        move_study(study, "resume")


def test_an_update_that_changes_nothing_makes_no_version_and_the_currency_is_fixed(make_study):
    study = make_study()
    assert (change(study), study.versions.count()) == ([], 1)
    with pytest.raises(InputError, match="cannot change after launch"):
        change(study, pay__currency="EUR")
