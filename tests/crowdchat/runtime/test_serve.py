"""Starting and stopping, each on a home of its own."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx
import psutil
import pytest

from tests.support.processes import Server, environment, is_alive, refusal, run_json
from tests.support.world import eventually

pytestmark = pytest.mark.e2e
PROJECT = Path(__file__).parents[3]


@pytest.fixture
def own(tmp_path):
    return {"CROWDCHAT_HOME": tmp_path / "home"}


def get(url, **options):
    return httpx.get(url, trust_env=False, timeout=60, **options)


def postmaster(own):
    return psutil.Process(int((own["CROWDCHAT_HOME"] / "postgres/postmaster.pid").read_text().split()[0]))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_it_listens_on_loopback_alone_and_leaves_no_process_behind(tmp_path, own, stop):
    with Server("serve", "--web-processes", 2, log=tmp_path / "log", **own) as server:
        assert get(f"{server.url}/healthz").status_code == 200
        family = server.process.children(recursive=True)
        assert all(map(server.child, ["web", "ticker", "celery"]))
        listening = {
            connection.laddr
            for process in server.process.children()
            for connection in process.net_connections()
            if connection.status == "LISTEN"
        }
        assert listening == {("127.0.0.1", server.port)}
        assert postmaster(own) in family
        server.process.send_signal(stop)
        assert server.process.wait(90) == 0
    assert list(filter(is_alive, family)) == []
    assert "Traceback" not in server.output


def test_a_start_after_kill_9_just_works_and_commands_share_its_database(tmp_path, own):
    lock = own["CROWDCHAT_HOME"] / "postgres/postmaster.pid"
    with Server("demo", "--no-sample", log=tmp_path / "log", **own) as server:
        for with_the_database in (False, True):
            database = [postmaster(own), *postmaster(own).children()]
            server.kill()
            if with_the_database:
                for process in filter(is_alive, database):
                    process.kill()
                eventually(lambda killed=database: not any(map(is_alive, killed)))
                # The worst case: the dead server's process id now belongs to another program.
                lock.write_text(re.sub(r"^\d+", str(os.getpid()), lock.read_text()))
            server.start()
            assert get(f"{server.url}/join/demo/").status_code == 200
        database = postmaster(own)
        assert run_json("study", "status", "demo", **own)["join_url"] == f"{server.url}/join/demo/"
        assert is_alive(database)
    assert not is_alive(database)
    assert run_json("study", "status", "demo", **own)["state"] == "open"
    assert not lock.exists()


def test_secrets_are_private_and_differ_between_homes_and_debug_is_off(tmp_path, own, home):
    tmp_path.chmod(0o700)
    with Server("serve", log=tmp_path / "log", **own) as server:
        missing = get(f"{server.url}/nowhere")
        assert (missing.status_code, "URLconf" in missing.text) == (404, False)
        assert get(f"{server.url}/healthz", headers={"Host": "elsewhere.example"}).status_code == 400
    folder = own["CROWDCHAT_HOME"]
    private = [tmp_path, folder, folder / "secret-key", folder / "console-password", folder / "postgres"]
    assert [path for path in private if path.stat().st_mode & 0o077] == []
    assert (folder / "secret-key").read_text().strip() != home.read_secret_key()
    assert (folder / "console-password").read_text().strip() not in server.output


def test_an_external_database_replaces_the_embedded_one(tmp_path, own, home, database):
    url = f"postgres://crowdchat:a%20pass%27word@/postgres?host={home.socket_folder}&sslmode=disable"
    public = "https://chat.example.org"
    with Server(
        "demo", "--no-sample", "--public-url", public, log=tmp_path / "log", DATABASE_URL=url, **own
    ) as server:
        assert f"Join: {public}/join/demo/" in server.output
    assert not (own["CROWDCHAT_HOME"] / "postgres").exists()
    assert run_json("study", "status", "demo")["state"] == "open"


def test_set_up_mistakes_are_one_sentence(tmp_path, own):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose another with --port" in refusal("serve", "--port", taken.getsockname()[1], **own)
    assert "with no path" in refusal("serve", "--public-url", "https://example.org/chat", **own)
    assert "PostgreSQL" in refusal("study", "status", DATABASE_URL="sqlite:///a.db", **own)
    unreachable = f"postgres:///none?host={tmp_path}"
    assert "check DATABASE_URL" in refusal("study", "status", DATABASE_URL=unreachable, **own)
    (own["CROWDCHAT_HOME"] / "home.json").write_text('{"format": 2}')
    assert "newer crowdchat" in refusal("study", "status", **own)
    assert "set CROWDCHAT_HOME" in refusal(
        "study", "status", CROWDCHAT_HOME=own["CROWDCHAT_HOME"] / "home.json"
    )


def test_manage_py_works_on_a_new_home(own):
    def manage(*arguments):
        line = [sys.executable, PROJECT / "manage.py", *arguments]
        return subprocess.run(line, env=environment(**own), check=True, capture_output=True, text=True).stdout

    assert "Applying crowdchat_lobby.0001_initial... OK" in manage("migrate")
    manage("createsuperuser", "--noinput", "--username", "admin", "--email", "admin@example.org")
    assert manage("shell", "-v0", "-c", "print(User.objects.get(), Study.objects.count())") == "admin 0\n"


def test_the_wheel_holds_every_file_of_the_packages(tmp_path):
    source = tmp_path / "source"
    for package in ("annotation", "crowdchat", "evaluation", "lobby"):
        shutil.copytree(
            PROJECT / package, source / package, ignore=shutil.ignore_patterns("__pycache__", ".*")
        )
    wanted = {path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(PROJECT / name, source)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert wanted - set(wheel.namelist()) == set()
