"""What a release stored opens whole today. Add each release's commit below, or try one with --earlier."""

import csv
import json
import zipfile
from types import SimpleNamespace

import httpx
import pytest

from tests.support.earlier import make_home_at, read_json
from tests.support.processes import Server, run_json
from tests.support.released import CHATS, EXPORTS, MODEL

pytestmark = pytest.mark.e2e
RELEASES = {"2fb2acf": "first"}  # each with its script in tests.support.released
NEW_DEFAULTS = {  # which CHANGELOG.md names
    *("expected_seconds", "shared_network", "consent"),
    *("stay_minutes", "devices", "content_warnings", "content_warning_details"),
}
STAGES = {"best", "references", "rating", "context", "frames", "relevance", "relative"}


def pytest_generate_tests(metafunc):
    metafunc.parametrize("commit", [*RELEASES, *metafunc.config.getoption("earlier")], scope="module")


@pytest.fixture(scope="module")
def earlier(commit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    made = make_home_at(commit, RELEASES.get(commit) or [*RELEASES.values()][-1], folder)
    return SimpleNamespace(folder=folder, then=folder / "then", **made)


def commands_in(earlier, home):
    return lambda *arguments: run_json(*arguments, cwd=earlier.folder, CROWDCHAT_HOME=earlier.folder / home)


def differences(now, then, place=""):
    """Later releases may add keys."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            yield from differences(now.get(key, "(missing)"), value, f"{place}.{key}")
    elif isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        for number, pair in enumerate(zip(now, then, strict=True)):
            yield from differences(*pair, f"{place}[{number}]")
    elif now != then:
        yield f"{place} was {then!r}, and is {now!r}"


def assert_holds(now, then):
    assert then
    assert list(differences(now, then)) == []


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def manifest_of(backup):
    with zipfile.ZipFile(backup) as archive:
        return json.loads(archive.read("backup.json")) | {"names": set(archive.namelist())}


def means_in(scores):
    return {
        (group["task"], group["split"], group["criterion"], system): (found["mean"], found["n"])
        for group in scores["groups"]
        for system, found in group["systems"].items()
    }


def test_the_earlier_home_has_some_of_everything(earlier):
    assert {path.stem for path in earlier.then.glob("*/*.csv")} >= {*STAGES, "chat_ratings"}
    for name, chats in CHATS.items():
        records = read_json(earlier.then / f"{name}.jsonl")
        assert sum(each["protocol"] == name and each["status"] == "complete" for each in records) == chats
    assert {"Parrot", "t-gen"} <= {row["system"] for row in rows_of(earlier.then / "igc/rating.csv")}
    assert earlier.status["igc"]["money"]["paid"] > 0 < earlier.status["visdial"]["money"]["outstanding"]


@pytest.mark.parametrize("home", ["home", "restored"])
def test_its_home_and_its_backup_open_whole(earlier, home):
    command, now, then = commands_in(earlier, home), earlier.folder / f"now-{home}", earlier.then
    if home == "restored":
        command("restore", "backup.zip")

    command("backup", now / "backup.zip")
    ours, theirs = manifest_of(now / "backup.zip"), manifest_of(earlier.folder / "backup.zip")
    assert ours["names"] >= theirs["names"]
    assert [
        name for name, was in theirs["tables"].items() if ours["tables"][name]["rows"] < was["rows"]
    ] == []

    for file, arguments in EXPORTS.items():
        command("export", *arguments, "--out", now / file)
        assert_holds(read_json(now / file), read_json(then / file))
    best, records = read_json(then / "igc/results.json")["stages"]["best"], read_json(now / "igc.jsonl")
    assert {each["id"]: each["kept"] for each in records if each["kept"] is not None} == {
        id: id in best["kept"] for id in best["scores"]
    }
    for name, was in earlier.status.items():
        status = command("study", "update", name)
        assert {key.rpartition(".")[2] for key in status["changed"]} <= NEW_DEFAULTS
        assert status["version"] == was["version"] + bool(status["changed"])
        assert_holds(status, {key: was[key] for key in ("state", "workers", "money", "earned")})

    for name in CHATS:
        results, was = command("report", name, "--out", now / name), read_json(then / name / "results.json")
        assert_holds(results["stages"], was["stages"])
        for answers in then.glob(f"{name}/*.csv"):
            if answers.stem in (*STAGES, "chat_ratings"):
                assert_holds(rows_of(now / name / answers.name), rows_of(answers))
        if was["scores"]:
            assert_holds(means_in(results["scores"]), means_in(was["scores"]))
        if was["bleu"]:
            assert_holds(results["bleu"], was["bleu"])

    command("model", "export", MODEL, "--out", now / "model.safetensors")
    assert (now / "model.safetensors").read_bytes() == (then / f"{MODEL}.safetensors").read_bytes()


def test_its_workers_and_payouts_go_on(earlier):
    command = commands_in(earlier, "home")
    home = {"cwd": earlier.folder, "CROWDCHAT_HOME": earlier.folder / "home"}
    with Server("serve", log=earlier.folder / "now.log", **home) as server:
        assert "data-socket" in httpx.get(server.url + earlier.link, trust_env=False, timeout=60).text
        marked = command("pay", "visdial", "--mark-paid", "then/visdial-payouts.csv", "--all")
        assert marked["money"]["paid"] == earlier.status["visdial"]["money"]["earned"]
    assert "Traceback" not in server.output

    [before_upgrade] = earlier.folder.glob("home/backups/*")
    commands_in(earlier, "again")("restore", before_upgrade)
    commands_in(earlier, "again")("export", *EXPORTS["igc.jsonl"], "--out", "again.jsonl")
    assert_holds(read_json(earlier.folder / "again.jsonl"), read_json(earlier.then / "igc.jsonl"))


def test_its_files_open_in_a_new_home(earlier):
    command, now, then = commands_in(earlier, "new"), earlier.folder / "now-new", earlier.then
    for name in CHATS:
        added = command("import", f"{name}-copy", then / f"{name}.jsonl", "--no-fetch")["added"]
        assert added == len(read_json(then / f"{name}.jsonl"))

    command("import", "igc", then / "release")
    command("release", "igc", "--out", now / "release")
    for file in ("references.jsonl", "candidates.jsonl", "ratings.jsonl", "data/test.jsonl"):
        assert_holds(read_json(now / "release" / file), read_json(then / "release" / file))
    assert_holds(*(means_in(read_json(each / "release/scores.json")) for each in (now, then)))

    command("model", "add", then / f"{MODEL}.safetensors")
    command("generate", MODEL, "--data", "igc", "--task", "question", "--out", now / "candidates.jsonl")
    assert_holds(read_json(now / "candidates.jsonl"), read_json(then / "candidates.jsonl"))
