"""A home made by an earlier commit, through nothing but what every release keeps: commands and routes."""

import asyncio
import json
import re
import subprocess
import tomllib
from dataclasses import dataclass
from pathlib import Path

from crowdchat.rehearsal.bots import work_study
from crowdchat.rehearsal.client import enter, patient_http
from crowdchat.rehearsal.diary import Diary
from crowdchat.rehearsal.doors import Door
from tests.support.processes import Server, run, run_json

PROJECT = Path(__file__).parents[2]
PACKAGES = ("annotation", "crowdchat", "evaluation", "lobby")
NAME = "earlier"


@dataclass(frozen=True)
class Earlier:
    folder: Path
    status: dict
    records: list
    link: str  # the path of a worker who has passed the quiz

    @property
    def variables(self):
        return {"CROWDCHAT_HOME": self.folder / "home"}


def git(repository, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    return subprocess.run(
        ["git", *identity, *arguments], cwd=repository, check=True, capture_output=True
    ).stdout


def commit_of_today(folder):
    """A repository whose one commit is the code as it stands, for as long as there is no release."""
    git(folder, "init", "--quiet")
    git(folder, f"--work-tree={PROJECT}", "add", *PACKAGES)
    git(folder, "commit", "--quiet", "--message", "Today")
    return folder


def make_home_at(commit, folder, repository=PROJECT):
    """Leaves in `folder` the study file, the home, an export, a payout sheet and perhaps a backup."""
    (source := folder / "source").mkdir()
    subprocess.run(["tar", "-x"], input=git(repository, "archive", commit, *PACKAGES), cwd=source, check=True)
    then = {"PYTHONPATH": source, "CROWDCHAT_HOME": folder / "home", "cwd": folder}
    run_json("init", NAME, **then)
    file = folder / NAME / "study.toml"
    file.write_text(re.sub(r"(?m)^chats_per_worker = .*", "chats_per_worker = 1", file.read_text()))
    run_json("study", "create", NAME, **then)
    with Server("serve", log=folder / "log", **then) as server:
        run_json("study", "launch", NAME, **then)
        link = asyncio.run(_work(f"{server.url}/join/{NAME}/", _quiz_answers(file)))
        run_json("export", NAME, "--out", "then.jsonl", **then)
        run_json("pay", NAME, "--sheet", "payouts.csv", **then)
        status = run_json("study", "status", NAME, **then)
        run("backup", "backup.zip", **then)
    return Earlier(folder, status, read_records(folder / "then.jsonl"), link.removeprefix(server.url))


def read_records(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def _quiz_answers(study_file):
    questions = tomllib.loads(study_file.read_text())["quiz"]["questions"]
    return [each["choices"].index(each["answer"]) for each in questions]


async def _work(url, answers):
    door, diary = Door(url), Diary()
    async with patient_http() as http:
        link = await enter(http, url, answers)
    await work_study(door, answers, 1, 0, diary, lambda *_: None)
    return link
