from collections import Counter

import pytest

from annotation.actions.opening import advance
from crowdchat.corpus.models import Turn
from crowdchat.errors import InputError
from crowdchat.recruiting.status import study_summary
from crowdchat.studies.models import Worker
from crowdchat.studies.queries import stage_for_newcomers
from evaluation.candidates.actions import plan_when_due
from evaluation.candidates.settings import CandidateSettings
from evaluation.jobs.planning import Planner
from evaluation.jobs.queue import unfinished_jobs
from evaluation.models import Job
from evaluation.reports.study import report_on_study
from evaluation.systems.choices import read_choice
from evaluation.systems.resolving import resolve
from evaluation.systems.saved import remove_model
from tests.support.systems import OWN_SYSTEM, coloured_picture, run_jobs, toy_dataset
from tests.support.tasks import lease, task_set, work_through
from tests.support.world import change, enrol, write_files

ECHO = '[candidates]\nsystems = ["own.py:Echo"]\n[rating]\ntasks = ["question"]'
QUICK = "settings = { epochs = 2, hidden_size = 8 }"


@pytest.fixture
def study_of(task_study, tmp_path):
    def study_of(sections, dataset=None, **files):
        dataset = dataset or toy_dataset(tmp_path / "data")
        return task_study(sections, dataset=dataset, files={"own.py": OWN_SYSTEM} | files)

    yield study_of
    unfinished_jobs().update(state="cancelled")


def open_rating(study):
    run_jobs()
    advance(task_set(study, "rating").pk)
    return task_set(study, "rating")


def systems_of(item):
    return {name for option in item.content["options"] for name in option["systems"]} - {"(control)", "human"}


def test_each_decoding_is_rated_as_a_system_and_the_report_adds_bleu(study_of, tiny_backbone, tmp_path):
    study = study_of(f"""
        [candidates]
        systems = ["t-gen:greedy", "t-gen:reranked", "v-ret",
                   {{ system = "own.py:Echo", name = "mine", prefix = "Hm" }}]
        settings = {{ epochs = 2, hidden_size = 8, backbone = "{tiny_backbone}" }}
        [rating]
        splits = ["test"]
        answers_per_item = 1
        items_per_worker = 6
    """)
    assert (stage_for_newcomers(study), study_summary(study).by_stage["candidates"]["state"]) == (
        None,
        "running",
    )
    assert (
        Job.objects.filter(kind="train", followers__runs__candidate_set__study=study).distinct().count() == 3
    )
    items = open_rating(study).items.all()
    both = {"t-gen:greedy", "t-gen:reranked", "mine"}
    assert [systems_of(item) for item in items.order_by("task")] == [both | {"v-ret"}] * 6 + [both] * 6
    for _ in range(2):
        work_through(enrol(study), lambda control: 1 if control.quote.startswith("Hm") else 3)
    results = report_on_study(study, tmp_path / "out")
    assert [each["systems"]["mine"]["mean"] for each in results["scores"]["overall"]] == [1, 1]
    questions, responses = results["bleu"]
    assert (set(questions["systems"]), set(responses["systems"])) == (both | {"v-ret"}, both)
    assert (
        questions["correlation"]["candidates"]["n"] == 24
        and questions["correlation"]["candidates"]["pearson"] > 0
    )
    assert "v-ret" in (tmp_path / "out/bleu.md").read_text()


def test_a_sample_is_generated_and_rated_beside_a_files_system(study_of):
    file = "id,text\n" + "".join(f"c{n},From a file\n" for n in range(18))
    sections = ECHO + '\nsample = 4\ncandidates = "%s"'
    study = study_of(sections % "theirs.csv", **{"theirs.csv": file})
    assert [systems_of(item) for item in open_rating(study).items.all()] == [{"Echo", "theirs"}] * 4
    assert len((study.folder / "asked").read_text().splitlines()) == 4
    with pytest.raises(InputError, match='"Echo" is in'):
        study_of(sections % "echo.csv", **{"echo.csv": file})


def test_studies_share_a_baselines_work_but_run_a_researchers_own_system_afresh(study_of, tmp_path):
    dataset = toy_dataset(write_files(tmp_path, {"mine.py": OWN_SYSTEM}))
    sections = (
        f'[candidates]\nsystems = ["{tmp_path}/mine:Echo", {{ system = "t-gen", name = "%s" }}]\n{QUICK}'
    )
    for name in ("one", "two"):
        study = study_of(sections % name + '\n[rating]\ntasks = ["question"]', dataset)
        assert [systems_of(item) for item in open_rating(study).items.all()] == [{"Echo", name}] * 12
    assert Job.objects.filter(spec__dataset=dataset.pk, spec__system="t-gen").count() == 2  # train, generate
    assert len((tmp_path / "asked").read_text().splitlines()) == 24


def test_nobody_rates_their_own_line_when_a_retriever_brings_it_back(study_of, tiny_backbone, tmp_path):
    dataset, writer = toy_dataset(tmp_path, [0, 1, 2], [], [12, 13]), Worker.objects.create(external_id="ann")
    mine = Turn.objects.filter(conversation__dataset=dataset, conversation__public_id="c0", number=2)
    mine.update(speaker=writer.pseudonym, text="Did Ann paint it?")
    nearest = f'{{ system = "v-ret", neighbours = 1, backbone = "{tiny_backbone}" }}'
    study = study_of(
        f"[candidates]\nsystems = [{nearest}]\n[rating]",
        dataset,
    )
    assert "Did Ann paint it?" in str(open_rating(study).items.get(conversation__public_id="c12").content)
    assert [held.item.conversation.public_id for held in work_through(enrol(study, worker_id="ann"))] == [
        "c13"
    ]


def test_a_sample_is_shared_evenly_between_the_tasks(study_of):
    study = study_of('[candidates]\nsystems = ["own.py:Echo"]\n[rating]\nsample = 7')
    assert Counter(item.task for item in open_rating(study).items.all()) == {"question": 4, "response": 3}


def test_shared_settings_go_to_the_systems_that_have_them():
    systems = [{"system": "t-gen", "epochs": 1}, "v-gen", "vlm", "saved", "own.py:Echo"]
    choices = CandidateSettings(
        systems=systems, settings={"epochs": 2, "model": "big", "prefix": "On"}
    ).choices
    assert [(each.settings, each.model) for each in choices] == [
        ({"epochs": 1}, None),
        ({"epochs": 2}, None),
        ({}, "big"),
        ({}, None),
        ({"prefix": "On"}, None),
    ]


def test_a_dataset_or_a_model_that_has_seen_the_images_is_refused(study_of, tmp_path):
    leaky, clean = (toy_dataset(tmp_path / str(last), [30, 31, last], [], []) for last in (13, 32))
    jobs = [
        Planner().training(
            resolve(read_choice("t-gen", {"epochs": 1, "hidden_size": 4}, {}), tmp_path), "question", each
        )
        for each in (leaky, clean)
    ]
    run_jobs()
    seen = "holds 1 of the images to be rated, such as 13.png"
    for earlier in ("", "[best]\n"):  # refused at once, though the stage would not start for a long time
        for given in (f'["t-gen"]\ndata = "{leaky.name}"', f'[{{ model = "{jobs[0].model.name}" }}]'):
            with pytest.raises(InputError, match=seen):
                study_of(f"{earlier}[candidates]\nsystems = {given}\n[rating]")
    with pytest.raises(InputError, match="holds 6 of the images"):
        study_of('[candidates]\nsystems = ["t-gen"]\n[rating]\nsplits = ["train"]')
    study = study_of(
        f'[candidates]\nsystems = ["{jobs[1].model.name}", "t-gen"]\ndata = "{clean.name}"\n{QUICK}\n[rating]'
    )
    assert open_rating(study).items.count() == 24
    with pytest.raises(InputError, match=f'The study "{study.name}" names'):
        remove_model(jobs[1].model)


def test_a_gallery_that_the_training_data_holds_is_refused_before_any_chat(make_study, database, tmp_path):
    trained_on = toy_dataset(tmp_path / "data")
    gallery = write_files(tmp_path / "gallery", {"renamed.png": coloured_picture(2)})
    with pytest.raises(InputError, match="such as renamed"):
        make_study(
            images=gallery, text=f'[candidates]\nsystems = ["t-gen"]\ndata = "{trained_on.name}"\n[rating]'
        )
    with pytest.raises(InputError, match="own train split"):
        make_study(text='[candidates]\nsystems = ["t-gen"]\n[rating]')


def test_an_image_is_known_again_by_its_url(study_of, tmp_path):
    trained_on, rated = toy_dataset(tmp_path / "a", [40], [], [], pictures=False), toy_dataset(tmp_path / "b")
    trained_on.images.update(source="http://photos.example/1.jpg")
    rated.images.filter(name="12.png").update(source="https://photos.example/1.jpg")
    with pytest.raises(InputError, match="such as 12"):
        study_of(f'[candidates]\nsystems = ["t-gen"]\ndata = "{trained_on.name}"\n[rating]', rated)


def test_it_waits_for_the_judges_and_writes_only_for_what_they_kept(study_of):
    study = study_of("[best]\nanswers_per_item = 1\n" + ECHO)
    plan_when_due(study.pk)
    assert study_summary(study).by_stage["candidates"]["state"] == "waiting"
    work_through(enrol(study))
    advance(task_set(study, "best").pk)
    for _ in range(2):
        plan_when_due(study.pk)
    assert open_rating(study).items.count() == len((study.folder / "asked").read_text().splitlines()) == 6


def test_a_failure_stops_the_stage_until_an_update_and_raters_fix_it_for_good(study_of):
    study = study_of(ECHO, **{"break": ""})
    assert open_rating(study).state == "waiting"
    status = study_summary(study).by_stage["candidates"]
    assert status["state"] == "stopped" and "upside down" in status["jobs"][0]["error"]
    (study.folder / "break").unlink()
    change(study, candidates__systems=["own.py:Echo", "t-gen"])
    change(study, candidates__systems=["own.py:Echo"])
    assert [job.title.split()[3] for job in unfinished_jobs()] == ["Echo"]
    assert open_rating(study).items.count() == 12
    assert lease(enrol(study))
    assert change(study, rating__per_item="0.10") == ["rating.per_item"]
    with pytest.raises(InputError, match="raters have begun"):
        change(study, candidates__systems=["t-gen"])


@pytest.mark.parametrize(
    ("sections", "why"),
    [
        ('[candidates]\nsystems = ["t-gen", "T-GEN"]\n[rating]', 'the name "t-gen", which is taken'),
        ('[candidates]\nsystems = [{ system = "t-gen", name = "Human" }]\n[rating]', "is taken"),
        ('[candidates]\nsystems = ["v-gen"]\n[rating]\ntasks = ["response"]', "sees only the image"),
        ('[candidates]\nsystems = ["t-gen"]\nsettings = { epocs = 1 }\n[rating]', 'you may mean "epochs"'),
        (
            '[candidates]\nsystems = ["t-gen"]\ndata = "absent"\n[rating]',
            'no study or dataset named "absent"',
        ),
        ("[candidates]\n[rating]", "candidates.systems is missing"),
        ("[rating]\ncandidates = []", "rating.candidates is empty"),
    ],
)
def test_a_mistaken_section_is_refused_and_queues_nothing(study_of, sections, why):
    with pytest.raises(InputError, match=why):
        study_of(sections)
    assert not unfinished_jobs().exists()
