import json

import pytest
from django.core.files.storage import default_storage

from annotation.actions.opening import advance
from annotation.queries import answer_rows, status_of
from crowdchat.background.console_jobs import console_jobs_of
from crowdchat.payments.models import LedgerEntry
from crowdchat.studies.actions.withdrawal import withdraw
from crowdchat.studies.models import Worker
from evaluation.jobs.planning import Planner
from evaluation.models import SavedModel
from evaluation.systems.choices import read_choice
from evaluation.systems.resolving import resolve
from tests.support import world
from tests.support.console import Console
from tests.support.processes import run_json
from tests.support.systems import run_jobs
from tests.support.tasks import honestly, lease, submit, task_set, work_through


@pytest.mark.e2e
def test_their_words_leave_every_table_and_later_file_and_the_accounts_stay(
    web_process, make_study, tmp_path
):
    sections = '[references]\ntasks = ["question"]\nanswers_per_item = 1\n[rating]\ncontrol_share = 1'
    study = make_study(text=sections, chat__target_conversations=3, chat__uses_per_image=1)
    theirs, leaver, partner = world.chat_saying(study, "A quokka here", "Is it tame?", "The quokka bit me")
    theirs.speakers.filter(position=0).update(comment="quokka comment")
    others = [world.chat_saying(study, f"Remark {n}", f"Why {n}?", f"Reply {n}")[0] for n in range(2)]
    advance(task_set(study, "references").pk)
    Worker.objects.filter(pk=leaver.pk).update(external_id="leaver-1")
    writing = world.enrol(study, worker_id="leaver-1")
    submit(lease(writing), {"text": "Did you see a quokka?"})
    writer = world.enrol(study)
    for number, held in enumerate(iter(lambda: lease(writer), None)):
        submit(held, {"text": f"Was that day number {number}?"})
    rows = "".join(f"{each.public_id},question,Mine?\n" for each in (theirs, *others))
    world.write_files(study.folder, {"candidates.csv": f"id,task,text\n{rows}"})
    world.change(study)
    for name in ("references", "rating"):
        advance(task_set(study, name).pk)
    work_through(world.enrol(study))
    Console(study).have_done("results/export/", format="jsonl", status="all")
    export = console_jobs_of(study.name, "export").get()
    run_json("release", study.name, "--out", tmp_path / "first")
    ledger = list(LedgerEntry.objects.order_by("pk").values())
    assert {"Turn", "Reference", "Item", "Lease", "Speaker", "Screening"} <= set(
        world.tables_holding("quokka")
    )

    done = run_json("worker", "withdraw", study.name, "leaver-1", "--yes")

    assert world.tables_holding("quokka") == []
    assert (done["turns"], done["references"], done["datasets"]) == (3, 1, [study.name])
    [release] = done["held_by"]["releases"]
    assert str(tmp_path / "first") in release
    assert not default_storage.exists(export.path_of(next(iter(export.files))))
    assert list(LedgerEntry.objects.order_by("pk").values()) == ledger
    assert theirs.turns.get(number=2).speaker == partner.pseudonym
    assert withdraw(leaver).held_by == done["held_by"]
    assert run_json("worker", "withdraw", study.folder, "leaver-1", "--yes")["pseudonym"] == leaver.pseudonym
    assert run_json("release", study.name, "--out", tmp_path / "second")["conversations"] == 2
    for path in (tmp_path / "second").rglob("*.*"):
        assert b"quokka" not in path.read_bytes()
        assert leaver.pseudonym.encode() not in path.read_bytes()
    assert json.loads((tmp_path / "second/release.json").read_bytes())["studies"][0]["withdrew"] == 1


def test_a_rater_s_answers_go_and_their_places_are_offered_again(task_study):
    study = task_study('[rating]\ntasks = ["question"]\nanswers_per_item = 1')
    rater = world.enrol(study)
    work_through(rater, honestly)
    advance(task_set(study).pk)
    assert "all their answers" in Console(study).do(
        "workers/act/", verb="withdraw", who=rater.worker.pseudonym
    )
    assert (list(answer_rows(task_set(study))), status_of(task_set(study))["state"]) == ([], "open")
    assert world.earnings(rater.pk) == {"item": 15}
    assert len(work_through(world.enrol(study), honestly)) == 3


def test_a_running_chat_ends_and_the_partner_is_paid(web_process, make_study):
    room, leaver, partner = world.new_room(make_study(), turns_taken=2)
    withdraw(Worker.objects.get(participations=leaver))
    assert [turn.text for turn in room.conversation.turns.all()] == ["[withdrawn]", "Is this turn 2?"]
    assert "partner_left" in world.earnings(partner)
    assert world.standing(leaver).participation.step == "finished"


def test_a_model_is_named_only_if_it_was_trained_on_their_chat(web_process, make_study):
    study = make_study(images=6, chat__uses_per_image=1)
    chats = [world.chat_saying(study, f"Remark {n}", f"Why {n}?", f"Reply {n}") for n in range(6)]
    for (conversation, _, _), split in zip(chats, ["train"] * 4 + ["validation", "test"], strict=True):
        study.dataset.images.filter(pk=conversation.image_id).update(split=split)
    planner, system = Planner(False), read_choice("t-gen", {"epochs": 1, "hidden_size": 8}, {})
    items = [item for item in planner.items(study.dataset, "question") if item.split == "test"]
    planner.generation(resolve(system, study.folder), "question", study.dataset, items, rated_in="")
    run_jobs()
    assert withdraw(chats[0][1]).held_by["models"] == [SavedModel.objects.get().name]
    assert withdraw(chats[-1][1]).held_by["models"] == []
