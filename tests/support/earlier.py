"""Running an earlier commit's own code."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support.processes import Server, environment

PROJECT = Path(__file__).parents[2]
PACKAGES = ("annotation", "crowdchat", "evaluation", "lobby")


def make_home_at(commit, script, folder):
    """Run a script of `tests.support.released` in `folder`, beside that commit's server."""
    (source := folder / "source").mkdir()
    archive = subprocess.run(["git", "archive", commit, *PACKAGES], cwd=PROJECT, capture_output=True)
    assert archive.returncode == 0, archive.stderr.decode()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=source, check=True)
    (source / "gensim.py").touch()  # 0.1.0 checks that it is installed, though only vt-ret imports it
    variables = {"PYTHONPATH": f"{source}{os.pathsep}{PROJECT}", "CROWDCHAT_HOME": folder / "home"}
    with Server("serve", log=folder / "then.log", cwd=folder, **variables) as server:
        line = [sys.executable, "-P", "-m", f"tests.support.released.{script}", server.url]
        done = subprocess.run(line, cwd=folder, env=environment(**variables), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    made = json.loads(done.stdout)
    assert Path(made["source"]).is_relative_to(source)
    return made


def read_json(path):
    if path.suffix == ".jsonl":
        return [json.loads(line) for line in path.read_bytes().splitlines()]
    return json.loads(path.read_bytes())
