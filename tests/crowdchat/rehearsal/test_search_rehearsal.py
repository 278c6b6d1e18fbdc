import json

import pytest

from tests.support.processes import run_json
from tests.support.releases import conversations_in

pytestmark = pytest.mark.e2e


def test_the_starter_rehearses_to_an_export_and_a_release_that_import_again(database, tmp_path):
    run_json("init", tmp_path, "--protocol", "search")
    with (tmp_path / "study.toml").open("a") as file:
        file.write('[chat.models]\nsystems = ["mine"]\nshare = 0.3\n[relative]\nsample = 4')
    result = run_json("rehearse", tmp_path, "--chats", 6, "--stages", "all", "--out", out := tmp_path / "out")
    assert (result["chats_completed"], result["turns_lost"], result["answers_stored"]) == (6, 0, 8)

    records = conversations_in(out / "release")
    said = [turn for each in records for turn in each["turns"] if not turn["shown"]]
    added = run_json("import", "again", out / "relative.json", "--images", tmp_path / "images")
    assert (added["without_image"], added["relative"]["captions"]) == (0, len(said) + 8)
    [group] = json.loads((out / "release/tables/search.json").read_bytes())["seekers"]
    searches = {name: each["searches"] for name, each in group["systems"].items()}
    assert (group["seeker"], searches) == ("rehearsal bots", {"human": 4, "mine": 2})

    copy = run_json("import", "copy", out / "release")
    assert (copy["without_image"], copy["images_added"], len(list(out.glob("release/images/*")))) == (
        0,
        60,
        60,
    )
    assert "Rank percentile, with rehearsal bots" in (out / "release/README.md").read_text()
    run_json("release", "copy", "--out", tmp_path / "copy")
    assert [each | {"dataset": ""} for each in conversations_in(tmp_path / "copy")] == [
        each | {"dataset": ""} for each in records
    ]
    assert (tmp_path / "copy/tables/search.csv").read_bytes() == (
        out / "release/tables/search.csv"
    ).read_bytes()
