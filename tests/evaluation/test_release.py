import json
import shutil

import pyarrow.parquet as pq
import pytest

from annotation.actions.opening import advance
from crowdchat.corpus.models import Dataset
from crowdchat.errors import InputError
from crowdchat.studies.actions.review import review_conversation
from crowdchat.studies.models import Participation, Worker
from evaluation.release.building import write_release
from evaluation.release.privacy import Scrubber
from evaluation.release.settings import ReportSettings
from lobby.actions import rooms
from tests.support import world
from tests.support.processes import refusal, run_json
from tests.support.releases import contents, conversations_in
from tests.support.tasks import honestly, lease, make_dataset, submit, task_set, work_through

pytestmark = pytest.mark.e2e
WORKER_ID, ASSIGNMENT, ADDRESS = "A2QX7ZK19LMN0P", "3F1567XTNW53P8", "203.0.113.7"
STUDY = """
consent = "I agree to *this*."
[references]
tasks = ["question"]
answers_per_item = 1
[rating]
tasks = ["question"]
answers_per_item = 2
control_share = 0
[report]
title = 'Chats: "first" #1'
licence = "CC BY 4.0"
"""


@pytest.fixture(scope="module")
def released(web_process, tmp_path_factory):
    """Six chats, of which one is excluded; one more is unfinished."""
    folder = tmp_path_factory.mktemp("release")
    study = world.make_study(folder, 4, STUDY, chat__target_conversations=6, pay__per_minute_waiting=0)
    room, leaver, _ = world.new_room(study, turns_taken=1)
    rooms.leave_room(leaver, room.pk)
    said = [f"I am {WORKER_ID.lower()} at {ADDRESS}, on {ASSIGNMENT}", "=1+1 🎉", *"abc", "Excluded remark"]
    chats = [world.chat_saying(study, text, f"Original {n}?", "Yes.") for n, text in enumerate(said)]
    Worker.objects.filter(pk=chats[0][1].pk).update(external_id=WORKER_ID)
    Participation.objects.filter(worker=chats[0][1]).update(assignment_id=ASSIGNMENT)
    chats[1][0].speakers.update(comment="Told in confidence")
    review_conversation(chats[-1][0].pk, "excluded")
    study.overrides["chat.target_conversations"] = 5
    rows = "".join(f"{chat.public_id},good,A good one?\n" for chat, _, _ in chats[:5])
    world.write_files(study.folder, {"candidates.csv": f"id,system,text\n{rows}"})
    world.change(study)
    advance(task_set(study, "references").pk)
    writer = world.enrol(study)
    for number, held in enumerate(iter(lambda: lease(writer), None)):
        submit(held, {"text": f"Was {WORKER_ID} there on day {number}?"})
    for name in ("references", "rating"):
        advance(task_set(study, name).pk)
    for _ in range(2):
        work_through(world.enrol(study), honestly)
    advance(task_set(study, "rating").pk)
    return study, folder / "out", run_json("release", study.name, "--out", folder / "out")


def test_it_holds_the_complete_chats_and_no_image_is_in_two_splits(released):
    _, out, told = released
    records = conversations_in(out)
    assert len(records) == told["conversations"] == 5
    assert "=1+1 🎉" in {record["context"] for record in records}
    assert len({(each["image_sha256"], each["split"]) for each in records}) == len(list(out.glob("images/*")))
    assert all((out / record["image_file"]).is_file() for record in records)
    in_parquet = [
        row for path in sorted(out.glob("data/*.parquet")) for row in pq.read_table(path).to_pylist()
    ]
    assert [row["id"] for row in in_parquet] == [record["id"] for record in records]
    scores = json.loads((out / "scores.json").read_bytes())["systems"]
    assert {name: (each["mean"], each["n"]) for name, each in scores.items()} == {
        "human": (3, 10),
        "good": (2, 10),
    }


def test_no_id_address_comment_or_path_is_in_any_file(released):
    study, out, _ = released
    for name, data in contents(out).items():
        text = str(pq.read_table(out / name).to_pylist()).encode() if name.endswith(".parquet") else data
        for private in (
            WORKER_ID,
            ASSIGNMENT,
            ADDRESS,
            "in confidence",
            "Excluded remark",
            study.folder.parent,
        ):
            assert str(private).lower().encode() not in text.lower(), name
    assert "I am [removed] at [removed], on [removed]" in {each["context"] for each in conversations_in(out)}


def test_the_card_tells_what_happened(released):
    card = (released[1] / "README.md").read_text()
    for words in (
        'license: "cc-by-4.0"',
        "5 conversations about",
        "with 5 extra references",
        "1 conversation that the researchers excluded, 1 unfinished (left 1)",
        "They earned $8.50",  # twelve seats at 0.60, one at 0.30, five references, ten ratings
        "> I agree to *this*.",
        "Stage rating: 10 answers counted (10 wanted)",
    ):
        assert words in card
    assert "Made by bots" not in card


def test_the_same_data_gives_the_same_bytes_in_any_process_and_time_zone(released, tmp_path):
    study, out, told = released
    again = run_json("release", study.name, "--out", tmp_path, TZ="Asia/Tokyo", PYTHONHASHSEED=5)
    assert again["sha256"] == told["sha256"]
    assert contents(tmp_path) == contents(out)


def test_an_import_reads_it_back_and_its_own_release_holds_the_same(released, tmp_path):
    _, out, _ = released
    imported = run_json("import", "back", out)
    assert (imported["added"], imported["without_image"]) == (5, 0)
    assert run_json("import", "back", out)["added"] == 0
    write_release("back", tmp_path, ReportSettings(), None)
    theirs, ours = ([each | {"dataset": ""} for each in conversations_in(at)] for at in (tmp_path, out))
    assert theirs == ours
    assert contents(tmp_path / "images") == contents(out / "images")


def test_a_changed_release_is_not_imported(released, tmp_path):
    copy = shutil.copytree(released[1], tmp_path / "copy")
    next(copy.glob("data/*.parquet")).write_bytes(b"changed")
    assert "not the file that was released" in refusal("import", "changed", copy)
    assert not Dataset.objects.filter(name="changed").exists()


def test_urls_alone_replace_an_earlier_release_and_spare_other_files(released, tmp_path):
    study, out, _ = released
    copy = world.write_files(shutil.copytree(out, tmp_path / "copy"), {"notes.txt": "mine"})
    done = write_release(study.name, copy, ReportSettings(images="urls"), None)
    assert (list(copy.glob("images/*")), (copy / "notes.txt").read_text()) == ([], "mine")
    assert any("no URL" in warning for warning in done.warnings)
    (copy / "README.md").write_text("My own card")
    with pytest.raises(InputError, match=r"README\.md has been edited"):
        write_release(study.name, copy, ReportSettings(images="urls"), None)
    assert (copy / "README.md").read_text() == "My own card"
    with pytest.raises(InputError, match="holds other files"):
        write_release(study.name, tmp_path, ReportSettings(), None)


def test_one_picture_under_two_names_in_two_splits_stops_it(database, tmp_path):
    dataset = make_dataset(tmp_path / "data", 2)
    first, second = dataset.images.order_by("pk")
    dataset.images.update(picture=first.picture, split="test")
    dataset.images.filter(pk=second.pk).update(split="train")
    with pytest.raises(InputError, match="in two splits"):
        write_release(dataset.name, tmp_path / "out", ReportSettings(), None)
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id:5f3a9c0e1b2d4f6a7c8e9d0b.", "id:[removed]."),
        ("5F3A9C0E1B2D4F6A7C8E9D0B@email.example.org", "[removed]@email.example.org"),
        ("from 2001:db8::1 and 10.0.0.1.", "from [removed] and [removed]."),
        ("anna came at 12:30:45 with 17 of version 1.2.3.4.5", None),
    ],
)
def test_ids_and_addresses_are_removed_and_ordinary_words_stay(text, expected):
    assert Scrubber(["5f3a9c0e1b2d4f6a7c8e9d0b", "anna", "17", ""]).text(text) == (expected or text)
