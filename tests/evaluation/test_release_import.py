"""A release's candidates, ratings and other answers, imported with its conversations."""

import json
import shutil
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from annotation.actions.opening import advance
from crowdchat.corpus.formats.release import checksum, read_checksums
from crowdchat.corpus.models import Conversation, Dataset
from crowdchat.studies.actions.review import redact, review_conversation
from crowdchat.studies.actions.withdrawal import withdraw
from crowdchat.studies.models import Worker, new_pseudonym
from evaluation.models import ImportedRow
from evaluation.release.building import write_release
from evaluation.release.settings import ReportSettings
from tests.support import world
from tests.support.console import Console
from tests.support.processes import refusal, run, run_json
from tests.support.releases import conversations_in, results_in
from tests.support.tasks import honestly, make_dataset, make_task_study, task_set, work_through

pytestmark = pytest.mark.e2e
STUDY = """
[context]
answers_per_item = 1
[rating]
tasks = ["question"]
answers_per_item = 2
control_share = 0
"""


def release(name, out):
    write_release(name, out, ReportSettings(), None)
    return out


def means(folder):
    scores = json.loads((folder / "scores.json").read_bytes())["systems"]
    return {name: (each["mean"], each["n"]) for name, each in scores.items()}


def make_release(folder):
    """Three conversations. One rater is honest, and the other gives 1 to everything."""
    study = make_task_study(folder, STUDY)
    raters = [world.enrol(study) for _ in range(2)]
    work_through(raters[0], honestly)
    work_through(raters[1], lambda control: 1)
    for name in ("rating", "context"):
        advance(task_set(study, name).pk)
    work_through(world.enrol(study))
    return release(study.name, folder / "first"), raters[1].worker


@pytest.fixture(scope="module")
def first(database, tmp_path_factory):
    return make_release(tmp_path_factory.mktemp("results"))[0]


def imported(folder):
    return run_json("import", uuid.uuid4().hex, folder)


def test_they_come_back_byte_for_byte_and_once(first, tmp_path):
    told = imported(first)
    assert told["results"] == {"candidates": 6, "ratings": 18, "context": 3}
    assert run_json("import", told["name"], first)["results"] == {}
    assert results_in(release(told["name"], tmp_path)) == results_in(first)
    assert {turn["speaker"] for each in conversations_in(tmp_path) for turn in each["turns"]} == {"A", "B"}
    assert means(tmp_path) == {"human": (2, 6), "good": (1.5, 6), "poor": (1, 6)}
    assert f"(`{checksum(first / 'SHA256SUMS')[:12]}`)." in (tmp_path / "README.md").read_text()


def test_they_follow_their_conversation_when_its_id_is_taken(first, tmp_path):
    world.write_files(tmp_path, {"mine.csv": "id,image,context,question\nc0,mine.png,Mine,Mine too?\n"})
    run_json("import", "mixed", tmp_path / "mine.csv")
    run_json("import", "mixed", first)
    rows = ImportedRow.objects.filter(results__dataset__name="mixed", text="Original question 0?")
    assert {row.conversation.turns.get(number=2).text for row in rows} == {"Original question 0?"}


def test_they_follow_an_exclusion_and_a_redaction(first, tmp_path):
    name = imported(first)["name"]
    conversations = Conversation.objects.filter(dataset__name=name)
    review_conversation(conversations.get(public_id="c0").pk, "excluded")
    redact(conversations.get(public_id="c1").pk, "question 1")
    ratings = map(json.loads, (release(name, tmp_path) / "ratings.jsonl").read_bytes().splitlines())
    texts = {row["text"] for row in ratings if row["system"] == "human"}
    assert texts == {"Original [redacted]?", "Original question 2?"}
    assert means(tmp_path)["human"] == (2, 4)


def test_a_rater_who_withdraws_leaves_them_and_does_not_come_back(database, tmp_path):
    folder, rater = make_release(tmp_path)
    before = imported(folder)["name"]
    withdraw(rater)
    for name in (before, imported(folder)["name"]):
        assert means(release(name, tmp_path / name)) == {"human": (3, 3), "good": (2, 3), "poor": (1, 3)}
    assert not ImportedRow.objects.filter(rater=rater.pseudonym).exists()


def test_two_releases_ratings_are_not_pooled(first, tmp_path):
    name = imported(first)["name"]
    done = run("import", name, make_release(tmp_path)[0])
    assert "import under another name" in done.stderr
    assert ImportedRow.objects.filter(results__dataset__name=name, table="ratings").count() == 18


@pytest.mark.parametrize(
    ("file", "change", "words"),
    [
        ("ratings.parquet", None, "not the file that was released"),
        ("ratings.parquet", {"rating": "good"}, "ratings.parquet, row 1"),
        ("candidates.parquet", {"task": None}, "candidates.parquet, row 1"),
        ("answers/context.csv", "other\nwords\n", "context.csv, row 1"),
        ("scores.json", "other\nwords\n", "scores.json is damaged"),
        *(
            (file, None, f"{file} is not the file that was released")
            for file in (
                "answers/context.csv",
                "scores.json",
                "release.json",
                "ratings.jsonl",
                "data/test.jsonl",
            )
        ),
    ],
)
def test_a_damaged_table_refuses_the_whole_release(first, tmp_path, file, change, words):
    copy = shutil.copytree(first, tmp_path / "copy")
    if isinstance(change, dict):
        rows = [row | change for row in pq.read_table(copy / file).to_pylist()]
        pq.write_table(pa.Table.from_pylist(rows), copy / file)
    else:
        (copy / file).write_text(change or "{}\n")
    if change:
        lines = (f"{checksum(copy / name)}  {name}\n" for name in read_checksums(copy))
        (copy / "SHA256SUMS").write_text("".join(lines))
    assert words in refusal("import", "damaged", copy)
    assert not Dataset.objects.filter(name="damaged").exists()


def test_an_earlier_release_does_not_bring_back_a_writer_who_withdrew(database, tmp_path):
    study = make_task_study(tmp_path, STUDY)
    work_through(world.enrol(study), honestly)
    writer, theirs = world.enrol(study).worker, study.dataset.conversations
    theirs.get(public_id="c0").turns.filter(number=1).update(speaker=writer.pseudonym, text="A numbat")
    theirs.get(public_id="c1").references.create(task="question", speaker=writer.pseudonym, text="A numbat?")
    folder = release(study.name, tmp_path / "first")
    before = imported(folder)["name"]
    withdraw(writer)
    writer.refresh_from_db()
    for name in (before, uuid.uuid4().hex):
        assert "1 worker who withdrew" in run("import", name, folder).stderr
        assert world.tables_holding("numbat") == []
        assert means(release(name, tmp_path / name)) == {"human": (3, 2), "good": (2, 2), "poor": (1, 2)}
    assert Worker.objects.get(pk=writer.pk).withdrew_at == writer.withdrew_at


def import_conversations_alone(folder):
    name = uuid.uuid4().hex
    for file in folder.glob("data/*.jsonl"):
        run_json("import", name, file)
    return Dataset.objects.get(name=name)


def result_texts(dataset):
    rows = ImportedRow.objects.filter(results__dataset=dataset).exclude(text="")
    return set(rows.values_list("conversation__public_id", "cells__system", "text"))


@pytest.fixture
def quoting(database, tmp_path):
    """A release in which one system quotes lines of c0 for the other conversations."""
    dataset, writer = make_dataset(tmp_path / "data", 3), new_pseudonym()
    quoted = dataset.conversations.get(public_id="c0")
    quoted.turns.filter(number=2).update(speaker=writer, text=f"Is  {writer} a quoll?")
    quoted.references.create(task="question", speaker=writer, text=f"Whose quoll is {writer}?")
    lines = (f"Is {writer} a quoll?", f"Whose quoll is {writer}?", "Is that a quoll?")
    rows = "".join(f"c{(n + 1) % 3},question,quoter,{line}\n" for n, line in enumerate(lines))
    files = {"candidates.csv": f"id,task,system,text\n{rows}"}
    study = make_task_study(tmp_path, STUDY, dataset=dataset, files=files)
    work_through(world.enrol(study), honestly)
    return release(study.name, tmp_path / "first"), writer


@pytest.mark.parametrize("action", ["redaction", "withdrawal"])
def test_results_that_come_after_a_change_to_their_conversation_follow_it(quoting, action):
    folder, writer = quoting
    late = import_conversations_alone(folder)
    if action == "redaction":
        redact(late.conversations.get(public_id="c0").pk, writer)
    else:
        run_json("worker", "withdraw", late.name, writer, "--yes")
    run_json("import", late.name, folder)
    expected = {("c1", "human", "Original question 1?"), ("c2", "human", "Original question 2?")}
    if action == "redaction":
        expected |= {
            ("c0", "human", "Is [redacted] a quoll?"),
            ("c0", "quoter", "Is that a quoll?"),
            ("c1", "quoter", "Is [redacted] a quoll?"),
            ("c2", "quoter", "Whose quoll is [redacted]?"),
        }
    assert result_texts(late) == expected


def test_a_line_that_someone_else_also_wrote_is_redacted_in_its_own_conversation_alone(database, tmp_path):
    dataset = make_dataset(tmp_path / "data", 3)
    for each in dataset.conversations.all():
        each.turns.filter(number=2).update(text="Is that Rome?")
    study = make_task_study(tmp_path, STUDY, dataset=dataset)
    work_through(world.enrol(study), honestly)
    late = import_conversations_alone(folder := release(study.name, tmp_path / "first"))
    redact(late.conversations.get(public_id="c0").pk, "Rome")
    run_json("import", late.name, folder)
    said = {item: text for item, system, text in result_texts(late) if system == "human"}
    assert said == {"c0": "Is that [redacted]?", "c1": "Is that Rome?", "c2": "Is that Rome?"}


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_changed_line_ends_are_no_damage(first, tmp_path, ending):
    copy = shutil.copytree(first, tmp_path / "copy")
    for file in (file for file in copy.rglob("*") if file.suffix in (".csv", ".json", ".jsonl")):
        file.write_bytes(file.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", ending))
    assert imported(copy)["results"] == {"candidates": 6, "ratings": 18, "context": 3}


def test_a_missing_file_and_a_zip_are_called_that(first, tmp_path):
    (shutil.copytree(first, tmp_path / "copy") / "scores.json").unlink()
    assert "scores.json is missing" in refusal("import", "damaged", tmp_path / "copy")
    packed = shutil.make_archive(tmp_path / "packed", "zip", first)
    assert "unpack it" in refusal("import", "damaged", packed, "--format", "release")


def test_credit_and_licence_pass_through_every_later_release(first, tmp_path):
    name = imported(first)["name"]
    terms = ReportSettings(authors=["The *sample* group"], licence="CC BY 4.0", citation="@misc{sample}")
    write_release(name, tmp_path / "0", terms, None)
    run_json("release", imported(tmp_path / "0")["name"], "--out", tmp_path / "1")
    card = (tmp_path / "1/README.md").read_text()
    assert 'license: "unknown"' in card  # the first release named none
    assert "by The \\*sample\\* group, licence cc-by-4.0.\n\n    @misc{sample}" in card
    assert all(checksum(each / "SHA256SUMS")[:12] in card for each in (first, tmp_path / "0"))
    write_release(make_dataset(tmp_path / "own", 2).name, tmp_path / "2", terms, None)
    run_json("release", imported(tmp_path / "2")["name"], "--out", tmp_path / "3")
    assert 'license: "cc-by-4.0"' in (tmp_path / "3/README.md").read_text()


def test_people_known_only_from_an_import_can_be_found_and_withdrawn(web_process, first, tmp_path):
    name, writer, rater = imported(first)["name"], new_pseudonym(), new_pseudonym()
    dataset = Dataset.objects.get(name=name)
    dataset.conversations.get(public_id="c0").turns.filter(number=1).update(speaker=writer, text="A bilby")
    dataset.conversations.get(public_id="c0").speakers.create(position=0, pseudonym=writer)
    rows = ImportedRow.objects.filter(results__dataset=dataset)
    rows.filter(rater=rows.filter(table="ratings", cells__rating=3).first().rater).update(rater=rater)
    assert "is a dataset, not a study" in refusal("study", "status", name)
    console = Console(make_task_study(tmp_path, "[context]", dataset=dataset))
    page = console.client.get(console.address(f"workers/{writer}/"), follow=True).text
    assert "A bilby" in page
    assert "Remark number 1" not in page
    assert "holds no work of" in refusal("worker", "withdraw", name, "s-1", "--yes")
    assert run_json("worker", "withdraw", name, writer, "--yes")["turns"] == 1
    run_json("worker", "withdraw", name, rater, "--yes")
    assert world.tables_holding("bilby") == []
    assert means(release(name, tmp_path / "after"))["human"] == (1, 2)
