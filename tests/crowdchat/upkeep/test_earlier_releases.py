"""What a release stored opens whole today. Add each release's commit below, or try one with --earlier."""

import httpx

from tests.support.earlier import NAME, PROJECT, commit_of_today, make_home_at, read_records
from tests.support.processes import Server, run_json

RELEASES = ()


def pytest_generate_tests(metafunc):
    metafunc.parametrize("commit", [*RELEASES, *metafunc.config.getoption("earlier")] or [None])


def holds(now, then):
    """Later releases may add keys."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_a_home_made_by_an_earlier_commit_opens_whole(commit, tmp_path, tmp_path_factory):
    repository = PROJECT if commit else commit_of_today(tmp_path_factory.mktemp("today"))
    earlier = make_home_at(commit or "HEAD", tmp_path, repository)
    today = earlier.variables | {"cwd": tmp_path}
    assert len(earlier.records) == 1

    with Server("serve", log=tmp_path / "today.log", **today) as server:
        assert "data-socket" in httpx.get(server.url + earlier.link, trust_env=False, timeout=60).text
        run_json("export", NAME, "--out", "now.jsonl", **today)
        assert holds(read_records(tmp_path / "now.jsonl"), earlier.records)
        status = run_json("study", "update", NAME, **today)
        assert not status["changed"]
        assert holds(status, {key: earlier.status[key] for key in ("state", "version", "workers", "money")})
        marked = run_json("pay", NAME, "--mark-paid", "payouts.csv", "--all", **today)
        assert marked["money"]["paid"] == earlier.status["money"]["earned"] > 0
        assert run_json("import", "again", "then.jsonl", "--no-fetch", **today)["added"] == 1
    assert "Traceback" not in server.output

    for number, backup in enumerate([*tmp_path.glob("backup.zip"), *tmp_path.glob("home/backups/*")]):
        restored = today | {"CROWDCHAT_HOME": tmp_path / f"restored-{number}"}
        run_json("restore", backup, **restored)
        run_json("export", NAME, "--out", "restored.jsonl", **restored)
        assert holds(read_records(tmp_path / "restored.jsonl"), earlier.records)
