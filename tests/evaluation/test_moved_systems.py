"""Studies, jobs and seats as they were stored while the sample systems were in other modules."""

from importlib import import_module

from django.apps import apps

from evaluation.jobs.queue import submit_job
from evaluation.models import Job
from tests.support import world
from tests.support.dialogs import dialog_study
from tests.support.seats import chat
from tests.support.systems import run_jobs, toy_dataset

NOW, THEN = "evaluation.systems.samples:Echo", "evaluation.sample.systems:Echo"
STAND_IN, STAND_IN_THEN = "evaluation.systems.samples:StandIn", "evaluation.partners:StandIn"


def migrate():
    import_module("evaluation.migrations.0011_sample_systems_moved").rename(apps, None)


def test_a_study_is_unchanged_and_its_finished_candidates_are_not_written_again(task_study, tmp_path):
    sections = f'[candidates]\nsystems = ["{NOW}"]\n[rating]\ntasks = ["question"]'
    study = task_study(sections, dataset=toy_dataset(tmp_path / "data"))
    run_jobs()
    job, version = Job.objects.get(runs__candidate_set__study=study), study.versions.get()
    text, jobs = version.text, Job.objects.count()
    earlier, _ = submit_job(job.kind, job.title, job.spec | {"system": THEN}, None)
    Job.objects.filter(pk=job.pk).update(spec=earlier.spec, key=earlier.key)
    earlier.delete()
    version.values["candidates"]["systems"][0]["system"], version.text = THEN, text.replace(NOW, THEN)
    version.save()

    migrate()

    assert study.versions.get().text == text
    assert world.change(study) == []
    assert (Job.objects.get(runs__candidate_set__study=study), Job.objects.count()) == (job, jobs)
    assert (Job.objects.get(pk=job.pk).spec["system"], job.state, job.candidates.count()) == (NOW, "done", 12)


def test_a_seat_goes_on_chatting(web_process, tmp_path):
    study = dialog_study(tmp_path, chat__models={"systems": [STAND_IN]})
    partner = study.model_partners.get()
    study.model_partners.update(spec=partner.spec | {"system": STAND_IN_THEN})
    migrate()
    assert chat(study)[1].ending == "complete"
