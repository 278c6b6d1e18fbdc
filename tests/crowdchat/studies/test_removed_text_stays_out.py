"""Files and models that are older than a redaction or a withdrawal still hold its text."""

import json

import pytest

from crowdchat.corpus.exporting import export_dataset
from crowdchat.corpus.models import Dataset, Phrase
from crowdchat.studies.actions.review import redact
from crowdchat.studies.actions.withdrawal import withdraw
from crowdchat.studies.models import Worker
from evaluation.jobs import running
from evaluation.jobs.planning import Planner
from evaluation.systems.choices import read_choice
from evaluation.systems.resolving import resolve
from tests.support import world
from tests.support.dialogs import dialog_study, toy_file, write_json
from tests.support.processes import run_json
from tests.support.systems import OWN_SYSTEM, run_jobs, toy_dataset
from tests.support.tasks import make_dataset, task_set

pytestmark = pytest.mark.usefixtures("web_process")


@pytest.mark.parametrize("is_imported_first", [False, True])
def test_an_older_visdial_file_brings_no_line_back_as_an_option(tmp_path, is_imported_first):
    study = dialog_study(tmp_path, images=3, rounds=1, chat__uses_per_image=1)
    markers = [f"{animal}{int(is_imported_first)}" for animal in ("cassowary", "echidna")]
    gone, redacted, _ = (
        world.chat_saying(study, "Is it big?", answer) for answer in (markers[0], f"by {markers[1]}", "yes")
    )
    export_dataset(study.dataset, "visdial", file := tmp_path / "old.json")
    old = json.loads(file.read_text())
    del old["data"]["dialogs"][:2]  # as in the file of another split
    write_json(file, old)
    if is_imported_first:
        run_json("import", f"old-{study.name}", file)
    withdraw(gone[2])
    redact(redacted[0].pk, markers[1])
    run_json("import", f"old-{study.name}", file)
    assert [world.tables_holding(marker) for marker in markers] == [[], []]
    export_dataset(Dataset.objects.get(name=f"old-{study.name}"), "visdial", tmp_path / "new.json")
    answers = json.loads((tmp_path / "new.json").read_text())["data"]["answers"]
    assert sorted(answers) == ["[removed]", "by [redacted]", "yes"]


def test_a_benchmarks_short_option_stands_though_someone_who_withdrew_said_it_too(tmp_path):
    withdraw(world.chat_saying(dialog_study(tmp_path, rounds=1), "Is it big?", "unused")[2])
    run_json("import", "benchmark", write_json(tmp_path / "val.json", toy_file(range(3))))
    assert not Phrase.objects.get(pool__dataset__name="benchmark", text="unused").is_hidden


def test_an_older_export_is_redacted_as_it_is_imported(make_study, tmp_path):
    study = make_study()
    chat, *_ = world.chat_saying(study, "Ask Mr Galah or Ms Brolga", "Who?")
    export_dataset(study.dataset, "jsonl", tmp_path / "old.jsonl")
    redact(chat.pk, "galah")
    redact(chat.pk, "brolga")
    run_json("import", "older", tmp_path / "old.jsonl")
    assert world.tables_holding("galah") == world.tables_holding("brolga") == []


def test_a_later_file_of_candidates_brings_nothing_back(task_study, tmp_path):
    long = "Did you see the kookaburra on my balcony?"
    rows = f"c8,0.png,Dr O’Dunnart’s hat,{long},No\nc9,1.png,A hat,Is it red?,No\n"
    dataset = make_dataset(tmp_path, 2, rows)
    redact(dataset.conversations.get(public_id="c8").pk, "dr o'dunnart")
    redact(dataset.conversations.get(public_id="c8").pk, "kookaburra")
    leave(dataset.conversations.get(public_id="c9"))
    file = f"id,task,text\nc8,question,Is DR  O’DUNNART in?\nc0,question,{long}\nc1,question,Is it red?\n"
    study = task_study('[rating]\ntasks = ["question"]', dataset=dataset, files={"candidates.csv": file})
    assert [row[2] for row in task_set(study).inputs["candidates"]] == [
        "Is [redacted] in?",
        "Did you see the [redacted] on my balcony?",
        "Is it red?",  # anyone might write so short a line
    ]
    assert world.tables_holding("dunnart") == world.tables_holding("kookaburra") == []


def ask(dataset, folder, system, again=False, **settings):
    planner, resolved = Planner(again), resolve(read_choice(system, settings, {}), folder)
    items = [item for item in planner.items(dataset, "question") if item.split == "test"]
    return planner.generation(resolved, "question", dataset, items)


def leave(conversation):
    conversation.turns.update(speaker=(leaver := Worker.objects.create()).pseudonym)
    withdraw(leaver)


def test_a_job_that_is_running_stores_nothing_that_is_removed_meanwhile(tmp_path, monkeypatch):
    dataset = toy_dataset(world.write_files(tmp_path, {"own.py": OWN_SYSTEM}))
    chats = list(dataset.conversations.filter(public_id__in=["c16", "c17"]).order_by("pk"))
    for chat, marker in zip(chats, ("lyrebird", "pademelon"), strict=True):
        chat.turns.filter(number=1).update(text=f"My {marker}")
    load_writer = running._load_writer

    def remove_once_the_items_are_read(*arguments):
        redact(chats[0].pk, "lyrebird")
        leave(chats[1])
        return load_writer(*arguments)

    monkeypatch.setattr(running, "_load_writer", remove_once_the_items_are_read)
    job = ask(dataset, tmp_path, "own.py:Echo")
    run_jobs()
    assert world.tables_holding("lyrebird") == world.tables_holding("pademelon") == []
    assert (job.candidates.count(), job.candidates.filter(text__contains="My [redacted]").count()) == (5, 1)


def test_a_retriever_that_was_trained_earlier_writes_nothing_that_was_removed(tmp_path, tiny_backbone):
    dataset = toy_dataset(tmp_path, train=range(3), validation=())
    chats = list(dataset.conversations.order_by("pk")[:2])
    for chat, marker in zip(chats, ("bettong", "wallaroo"), strict=True):
        chat.turns.filter(number=2).update(text=f"A {marker}?")
    job = ask(dataset, tmp_path, "v-ret", backbone=str(tiny_backbone), neighbours=1)
    run_jobs()
    assert world.tables_holding("bettong") == world.tables_holding("wallaroo") == ["Turn", "Candidate"]
    redact(chats[0].pk, "bettong")
    leave(chats[1])
    job = ask(dataset, tmp_path, job.after.model.name, again=True)
    run_jobs()
    assert world.tables_holding("bettong") == world.tables_holding("wallaroo") == []
    texts = list(job.candidates.values_list("text", flat=True))
    assert (len(texts), set(texts)) == (6, {"A [redacted]?", "Is the car blue?"})


@pytest.mark.parametrize("is_imported_first", [False, True])
@pytest.mark.parametrize("format", ["jsonl", "igc", "vqg"])
def test_a_copy_in_the_home_follows_its_original_even_without_pseudonyms(
    make_study, tmp_path, format, is_imported_first
):
    study, file = (
        make_study(chat__uses_per_image=1),
        tmp_path / ("old.jsonl" if format == "jsonl" else "old.csv"),
    )
    kept, *_ = world.chat_saying(study, "A hat", "Is it Mr Cuscus who wears it?")
    *_, leaver = world.chat_saying(study, "A cap", "Is it a quenda?")
    export_dataset(study.dataset, format, file)
    if is_imported_first:
        run_json("import", f"old-{study.name}", file, "--no-fetch")
    workers = Worker.objects.count()
    redact(kept.pk, "cuscus")
    withdraw(leaver)
    if not is_imported_first:
        run_json("import", f"old-{study.name}", file, "--no-fetch")
    assert world.tables_holding("cuscus") == world.tables_holding("quenda") == []
    copy = Dataset.objects.get(name=f"old-{study.name}")
    assert (copy.usable_conversations().count(), Worker.objects.count()) == (1, workers)
