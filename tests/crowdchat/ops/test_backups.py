"""Backups of the tests' home, brought back into other homes and databases, and into this one emptied."""

import json
import uuid
import zipfile

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from crowdchat.corpus.models import Picture, Turn
from crowdchat.errors import InputError
from crowdchat.payments.models import LedgerEntry
from crowdchat.runtime.db import backups
from crowdchat.runtime.db.schema import bring_up_to_date, holds_work
from crowdchat.studies.models import Participation
from lobby.models import Room
from tests.support import world
from tests.support.bucket import emulated_bucket
from tests.support.processes import Server, refusal, run_json, run_process
from tests.support.tabs import seat_two, talk, transcript
from tests.support.threads import together

pytestmark = [pytest.mark.e2e, pytest.mark.usefixtures("web_process")]
ODD_TEXT = ["tab\there \\N \\. 🎉", "two\r\nlines?"]


@pytest.fixture
def study(make_study):
    world.empty_the_database()
    study = make_study()
    world.chat_saying(study, *ODD_TEXT)
    return study


@pytest.fixture
def backup(study, home, tmp_path):
    backups.write_backup(home, tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def contents(path):
    """Rows and columns are in no order. A restore adds a hold, and Django its own list of the models."""
    added = {"crowdchat_payments_hold", "django_content_type", "auth_permission"}
    with zipfile.ZipFile(path) as archive:
        found = {name: sorted(archive.read(name).splitlines()) for name in archive.namelist()}
        for name, table in json.loads(archive.read("backup.json"))["tables"].items():
            rows = [zip(table["columns"], row.split(b"\t"), strict=True) for row in found[f"tables/{name}"]]
            found[f"tables/{name}"] = name in added or sorted(map(sorted, rows))
    del found["backup.json"]
    return found


def rewritten(path, changes):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(new := path.with_stem("changed"), "w") as archive:
        for name, data in ({name: old.read(name) for name in old.namelist()} | changes).items():
            if data is not None:
                archive.writestr(name, data)
    return new


def test_a_chat_that_was_backed_up_half_way_is_finished_in_a_new_home(study, open_tab, tmp_path):
    default_storage.save("models/some.safetensors", ContentFile(b"weights"))
    with Server("serve", log=tmp_path / "log") as server:
        pair = seat_two(open_tab, study, server)
        talk(pair, [1, 2, 3])
        assert run_json("backup", file := tmp_path / "made.zip")["files"] >= 8
    assert file.stat().st_mode & 0o077 == 0

    new = {"CROWDCHAT_HOME": tmp_path / "new"}
    assert run_json("restore", file, **new).items() >= {"held": [study.name], "links_work": True}.items()
    run_json("backup", tmp_path / "again.zip", **new)
    assert contents(tmp_path / "again.zip") == contents(file)
    assert contents(file)["media/models/some.safetensors"] == [b"weights"]
    with Server("serve", log=tmp_path / "log", **new) as server:
        pair = [open_tab(server, tab.participation) for tab in pair]
        assert pair[0].get(pair[0].reach("chatting")["room"]["image"]["url"]).status_code == 200
        pair[1].reach("chatting")
        talk(pair, [4, 5, 6])
        assert (pair[0].reach("rating")["earned_here_text"], pair[0].turns) == ("$0.60", transcript(6))
    assert "Traceback" not in server.output


def test_a_folder_that_is_yet_to_be_made_is_not_taken_for_the_file(study, tmp_path):
    run_json("backup", f"{tmp_path}/nightly/")
    assert [path.suffix for path in (tmp_path / "nightly").iterdir()] == [".zip"]


def test_it_comes_back_into_an_external_database_and_a_bucket(study, backup, home, tmp_path):
    with connection.cursor() as cursor:
        cursor.execute(f"CREATE DATABASE {(name := f'd{uuid.uuid4().hex}')}")
    url = f"postgres://crowdchat@/{name}?host={home.socket_folder}"
    with emulated_bucket() as (bucket, variables):
        new = variables | {"CROWDCHAT_HOME": tmp_path / "new", "DATABASE_URL": url}
        assert not run_json("restore", backup, CROWDCHAT_SECRET_KEY="another" * 9, **new)["links_work"]
        assert Picture.objects.first().path in {each.key for each in bucket.objects.all()}
        run_json("backup", tmp_path / "again.zip", **new)
        assert "already has studies" in refusal("restore", backup, **new)
    assert contents(tmp_path / "again.zip") == contents(backup)
    assert not (tmp_path / "new/postgres").exists()


def test_a_backup_is_of_one_moment_though_chats_go_on(study, home, restore_here, tmp_path, monkeypatch):
    open_member = backups._member

    def chat_first(archive, name, *more):
        if name.endswith(("corpus_turn", "lobby_room", "ledgerentry")):
            together((world.complete_chat, study))
        return open_member(archive, name, *more)

    monkeypatch.setattr(backups, "_member", chat_first)
    backups.write_backup(home, tmp_path / "backup.zip")
    assert Room.objects.count() == 4
    restore_here(tmp_path / "backup.zip")
    assert (Room.objects.count(), Turn.objects.count(), LedgerEntry.objects.filter(kind="chat").count()) == (
        1,
        6,
        2,
    )
    assert list(Turn.objects.order_by("number").values_list("text", flat=True)[:2]) == ODD_TEXT


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path, manifest: {"backup.json": None}, "has no backup.json"),
        (lambda path, manifest: {"backup.json": "[1]"}, "not a whole backup"),
        (lambda path, manifest: {"backup.json": "[" * 100_000}, "not a whole backup"),
        (lambda path, manifest: {"tables/crowdchat_corpus_turn": None}, "not a whole backup"),
        (lambda path, manifest: {"tables/crowdchat_corpus_turn": "edited"}, "not a whole backup"),
        (lambda path, manifest: {"tables/crowdchat_corpus_turn": ""}, "not a whole backup"),
        (lambda path, manifest: {"media/../../outside": "x"}, "outside the home"),
        (
            lambda path, manifest: {"backup.json": json.dumps(manifest | {"format_version": 2})},
            "newer crowdchat",
        ),
        (
            lambda path, manifest: {
                "backup.json": json.dumps(manifest | {"migrations": [["crowdchat_lobby", "9999"]]})
            },
            "newer crowdchat",
        ),
    ],
)
def test_a_faulty_backup_restores_nothing(backup, restore_here, damage, message):
    with zipfile.ZipFile(backup) as archive:
        changes = damage(backup, json.loads(archive.read("backup.json")))
    with pytest.raises(InputError, match=message):
        restore_here(rewritten(backup, changes))
    assert not holds_work()


def test_a_copy_that_was_cut_short_or_has_a_flipped_bit_is_refused(backup, restore_here):
    whole, photo = backup.read_bytes(), default_storage.open(Picture.objects.first().path).read()
    for data, message in (
        (whole[:-100], "not a whole"),
        (whole.replace(photo, photo[:-1] + b"!"), "damaged"),
    ):
        backup.write_bytes(data)
        with pytest.raises(InputError, match=message):
            restore_here(backup)


def test_an_upgrade_backs_up_first_and_that_backup_comes_back_upgraded(study, home, restore_here):
    call_command("migrate", "crowdchat_studies", "0005", verbosity=0)
    assert "next command will back it up" in json.dumps(run_json("doctor"))
    assert json.loads(run_process("study", "status", study.name, "--json").stdout)["chat"]["complete"] == 1
    [made] = (home.path / "backups").glob("before-upgrade-*.zip")
    bring_up_to_date(home)
    assert list((home.path / "backups").iterdir()) == [made]
    manifest = restore_here(made)
    assert "start_key" not in manifest["tables"]["crowdchat_studies_participation"]["columns"]
    assert list(Participation.objects.values_list("start_key", flat=True)) == ["", ""]
    assert world.complete_chat(study)[0].ending == "complete"


def test_data_from_a_newer_release_is_refused(study):
    (recorder := MigrationRecorder(connection)).record_applied("crowdchat_lobby", "9999_later")
    try:
        assert "newer crowdchat (it has crowdchat_lobby.9999_later)" in run_process("study", "status").stderr
    finally:
        recorder.record_unapplied("crowdchat_lobby", "9999_later")
