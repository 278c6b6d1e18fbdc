"""How long a new demo takes to answer, and what `study status` costs, beside an earlier commit.

Usage: python -m benchmarks.start [COMMIT]

Each demo runs from a fresh copy of the source with no bytecode, as after `make demo`, and in a new home.
"""

import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from statistics import median

import httpx

PROJECT = Path(__file__).parents[1]
PACKAGES = ("annotation", "crowdchat", "evaluation", "lobby")
CROWDCHAT = [sys.executable, "-P", "-m", "crowdchat"]
RUNS = 5


def copy_source(commit: str | None, folder: Path) -> None:
    if commit:
        archive = subprocess.check_output(["git", "archive", commit, *PACKAGES], cwd=PROJECT)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    else:
        for name in PACKAGES:
            shutil.copytree(PROJECT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))


def status_seconds(variables: dict[str, str]) -> float:
    """Processor time, with that of a PostgreSQL which the command has to start."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([*CROWDCHAT, "study", "status", "demo"], env=variables, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def demo_seconds(variables: dict[str, str]) -> float:
    """Until the demo study's own page answers."""
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
    line = [*CROWDCHAT, "demo", "--port", str(port)]
    with httpx.Client(timeout=60, trust_env=False) as client:
        began = time.monotonic()
        with subprocess.Popen(
            line, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as demo:
            while demo.poll() is None:
                with suppress(httpx.TransportError):
                    if client.get(f"http://127.0.0.1:{port}/join/demo/").is_success:
                        seconds = time.monotonic() - began
                        demo.send_signal(signal.SIGINT)
                        return seconds
                time.sleep(0.05)
    raise SystemExit("The demo did not start.")


def main(commit: str = "2fb2acf") -> None:
    found = defaultdict(list)
    for _ in range(RUNS):
        for version in (commit, None):
            with tempfile.TemporaryDirectory() as folder:
                copy_source(version, Path(folder))
                variables = {**os.environ, "PYTHONPATH": folder, "CROWDCHAT_HOME": f"{folder}/home"}
                variables.pop("PYTHONDONTWRITEBYTECODE", None)
                found["a new demo answers, in seconds", version].append(demo_seconds(variables))
                status_seconds(variables)  # compiles what the demo did not import
                found["study status, in CPU-seconds", version].append(status_seconds(variables))
    for (what, version), values in sorted(found.items(), key=lambda each: each[0][0]):
        print(f"{what}, {version or 'now'}: {median(values):.2f} ({min(values):.2f} to {max(values):.2f})")


if __name__ == "__main__":
    main(*sys.argv[1:])
