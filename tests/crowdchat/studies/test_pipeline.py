import pytest

from annotation.actions.opening import advance
from crowdchat.background import console_jobs
from crowdchat.recruiting.status import study_status
from crowdchat.runtime.models import ConsoleJob
from crowdchat.studies.models import Study
from crowdchat.studies.queries import stage_for_newcomers
from tests.support import world
from tests.support.processes import Server, is_alive, run, run_json
from tests.support.tasks import task_set, work_through

ONE_CHAT = {"launch": False, "chat__target_conversations": 1}


def standing(study):
    status = study_status(Study.objects.get(pk=study.pk)).as_json()
    return [step["state"] for step in status["pipeline"]], status["next"]["action"]


def test_a_stage_that_pays_waits_for_its_go_ahead(web_process, make_study):
    study = make_study(text="[best]\n[context]", **ONE_CHAT)
    assert standing(study) == (["needs_go_ahead", "waiting", "waiting"], "launch")
    run_json("study", "launch", study.name)
    assert standing(study) == (["running", "waiting", "waiting"], "wait")
    study.refresh_from_db()
    world.chat_saying(study)
    advance(task_set(study, "best").pk)
    assert standing(study) == (["done", "needs_go_ahead", "waiting"], "launch")
    assert stage_for_newcomers(study) is None
    assert f"crowdchat study launch {study.name}" in run("study", "status", study.name).stdout
    run_json("study", "launch", study.name)
    study.refresh_from_db()
    assert (stage_for_newcomers(study).name, study.go_ahead) == ("best", ["chat", "best"])


@pytest.mark.parametrize("text", ['[pipeline]\ngo_ahead = "automatic"\n[best]', "[best]\nper_item = 0"])
def test_a_stage_goes_on_unasked_if_told_to_or_if_it_is_free(web_process, make_study, text):
    study = make_study(text=text, **ONE_CHAT)
    run_json("study", "launch", study.name)
    study.refresh_from_db()
    world.chat_saying(study)
    advance(task_set(study).pk)
    assert standing(study) == (["done", "running"], "wait")


@pytest.mark.e2e
def test_it_goes_on_after_the_server_is_killed_between_stages_and_during_the_report(task_study, tmp_path):
    study = task_study("[best]\nanswers_per_item = 1\n[context]\nanswers_per_item = 1\n[report]")
    work_through(world.enrol(study))
    with Server("serve", log=tmp_path / "log") as server:
        world.eventually(lambda: task_set(study, "context").state == "open")
        work_through(world.enrol(study))
        report = console_jobs.console_jobs_of(study.name, "release")
        world.eventually(report.filter(state="running").exists)
        [writer] = [each for each in server.child("ticker").children() if "console_jobs" in each.cmdline()]
        writer.kill()
        server.kill()
        world.eventually(lambda: not is_alive(writer))
        assert standing(study)[0] == ["done", "done", "running"]
        server.start()
        world.eventually(lambda: standing(study) == (["done"] * 3, "close"), 120)
    assert (report.get().attempt, f"{study.name}-release.zip" in report.get().files) == (2, True)


def test_a_console_job_that_keeps_being_cut_off_fails_and_lets_the_next_run(task_study):
    study = task_study("[best]")
    stuck, later = (
        console_jobs.enqueue("export", study.name, format=f, status="all") for f in ("jsonl", "table")
    )
    ConsoleJob.objects.filter(pk=stuck.pk).update(state="running", stalls=ConsoleJob.MOST_STALLS)
    console_jobs.run_console_jobs()
    assert "cut off 5 times" in ConsoleJob.objects.get(pk=stuck.pk).error
    assert list(ConsoleJob.objects.get(pk=later.pk).files) == [f"{study.name}-all.csv"]
