"""Outputs from the system to the rater, the report and a release. All the text is model-written."""

import csv
import io
import json
from collections import Counter
from pathlib import Path

import pytest

from annotation.actions.opening import advance
from crowdchat.corpus.models import Turn
from crowdchat.corpus.outputs import MARKS, MAX_OUTPUT_CHARACTERS
from crowdchat.errors import InputError
from crowdchat.studies.actions.review import redact
from crowdchat.studies.actions.withdrawal import withdraw
from crowdchat.studies.models import Worker
from evaluation.console_jobs import _tables
from evaluation.jobs.planning import Planner
from evaluation.models import Candidate, ImportedRow
from evaluation.systems.choices import read_choice
from evaluation.systems.resolving import resolve
from tests.support import world
from tests.support.chat_service import chat_service, completion
from tests.support.processes import run, run_json
from tests.support.releases import results_in
from tests.support.systems import run_jobs, toy_dataset
from tests.support.tasks import controls, task_set, work_through

LIST = '  Three things:\n\n1. the hat, "red"\r\n2. the car\n\tand more\n'
ONE_RATER = '[rating]\ntasks = ["question"]\nanswers_per_item = 1\ncontrol_share = 0\nfilter = "none"\n'
OWN = """
class Given:
    def __init__(self, output):
        self.output = output

    def generate(self, items):
        return [self.output for item in items]
"""


def lines_of(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def as_csv(*rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


@pytest.mark.e2e
def test_an_endpoints_outputs_reach_the_rater_the_report_and_a_release_as_they_ended(task_study, tmp_path):
    answers = (
        completion(f"<think>What to say?</think>Well.\n{LIST}"),
        completion("Is the hat", "length"),
        completion(None, refusal="I cannot help with that."),
        completion(None, "content_filter", model="mock-2026-02"),
    )
    wanted = [(f"Well.\n{LIST}", "stop"), ("Is the hat", "length"), ("I cannot help with that.", "refusal")]
    wanted.append(("", "refusal"))
    with chat_service(*answers) as (url, _):
        system = f'{{ system = "vlm", name = "big", endpoint = "{url}", model = "any" }}'
        dataset = toy_dataset(tmp_path / "data", [], [], range(4))
        study = task_study(f"[candidates]\nsystems = [{system}]\n{ONE_RATER}", dataset=dataset)
        run_jobs()
    advance(task_set(study, "rating").pk)
    assert set(task_set(study).notes) == {
        "big has a cut candidate for 1 of them",
        "big has a refused candidate for 2 of them",
    }
    shown = {(each.quote, each.mark) for held in work_through(world.enrol(study)) for each in controls(held)}
    assert {
        each for each in shown if not each[0].startswith("Is the car") and each[0] != "Is the hat red?"
    } == {
        (f"Well.\n{LIST}".rstrip(), ""),
        ("Is the hat", MARKS["length"]),
        ("I cannot help with that.", MARKS["refusal"]),
        ("(nothing)", MARKS["refusal"]),
    }

    printed = " ".join(run("report", study.name, "--out", out := tmp_path / "results").stdout.split())
    assert (
        "Whole Cut Refused Not known Model version big question 1 1 2 0 mock-2026-01, mock-2026-02" in printed
    )
    results, counts = json.loads((out / "results.json").read_bytes()), {"stop": 1, "length": 1, "refusal": 2}
    assert results["outputs"] == [
        {"system": "big", "task": "question", "outputs": 4, **counts, "unknown": 0}
        | {"model_versions": ["mock-2026-01", "mock-2026-02"]}
    ]
    bleu = json.loads((out / "bleu.json").read_bytes())["bleu"][0]["systems"]["big"]
    assert bleu["finish"] == counts | {"unknown": 0}
    assert {(row["cut"], row["refused"]) for row in rows_of(out / "bleu.csv")} == {("1", "2")}
    assert "| Items | Cut | Refused |" in (out / "bleu.md").read_text()
    rated = [(row["text"], row["finish"]) for row in rows_of(out / "rating.csv") if row["system"] == "big"]
    assert Counter(rated) == Counter(wanted)
    in_console = _tables(results, run_json("analyse", study.name))
    assert ["big", "question", "1", "1", "2", "0"] in (row[:6] for each in in_console for row in each["rows"])

    run_json("release", study.name, "--out", first := tmp_path / "release")
    assert [(each["text"], each["finish"]) for each in lines_of(first / "candidates.jsonl")] == wanted
    assert (
        "| big | question | 1 | 1 | 2 | 0 | mock-2026-01, mock-2026-02 |" in (first / "README.md").read_text()
    )
    run_json("import", "again", first)
    run_json("release", "again", "--out", second := tmp_path / "second")
    assert results_in(second) == results_in(first)
    assert json.loads((second / "release.json").read_bytes())["outputs"] == results["outputs"]


@pytest.mark.e2e
def test_generates_file_says_how_each_ended_and_is_rated_with_that(task_study, tmp_path):
    dataset, out = toy_dataset(tmp_path / "data", [], [], range(2)), tmp_path / "big.jsonl"
    with chat_service(completion(LIST), completion("Is the", "length")) as (url, _):
        done = run(
            "generate", "vlm", "--endpoint", url, "--model", "any", "--data", dataset.name, "--out", out
        )
    assert "1 of the candidates were cut off" in done.stderr
    assert [(each["text"], each["finish"], each["model_version"]) for each in lines_of(out)] == [
        (LIST, "stop", "mock-2026-01"),
        ("Is the", "length", "mock-2026-01"),
    ]
    [scored] = run_json("evaluate", out, "--data", dataset.name)["bleu"]
    assert scored["systems"]["vlm"]["finish"] == {"stop": 1, "length": 1, "refusal": 0, "unknown": 0}
    study = task_study(f'{ONE_RATER}candidates = "{out}"', dataset=dataset)
    [counted] = run_json("report", study.name)["outputs"]
    assert (counted["stop"], counted["length"], counted["model_versions"]) == (1, 1, ["mock-2026-01"])


@pytest.mark.e2e
def test_a_csv_keeps_its_text_and_its_finish_in_any_vendors_words(task_study, tmp_path):
    given = {
        "whole": (LIST, "end_turn", "v1"),
        "cut": (LIST, "MAX_TOKENS", ""),
        "silent": (LIST, "", ""),
        "filtered": ("", "content_filter", ""),
        "thinker": ('Hm.</think>\n"Is it red?"', "stop", ""),
    }
    header = ("id", "system", "text", "finish_reason", "model_version")
    files = {"candidates.csv": as_csv(header, *(("c0", name, *cells) for name, cells in given.items()))}
    study = task_study(ONE_RATER, count=1, files=files)
    assert "candidates.csv: left out the model's reasoning in 1 row" in task_set(study).notes
    [held] = work_through(world.enrol(study))
    assert Counter((each.quote, each.mark) for each in controls(held)) == {
        (LIST.rstrip(), ""): 1,
        (LIST.rstrip(), MARKS["length"]): 1,
        ("(nothing)", MARKS["refusal"]): 1,
        ("Is it red?", ""): 1,
        ("Original question 0?", ""): 1,
    }
    run_json("release", study.name, "--out", tmp_path / "release")
    released = lines_of(tmp_path / "release/candidates.jsonl")
    assert {each["system"]: (each["text"], each["finish"], each["model_version"]) for each in released} == {
        "whole": (LIST, "stop", "v1"),
        "cut": (LIST, "length", None),
        "silent": (LIST, None, None),
        "filtered": ("", "refusal", None),
        "thinker": ('"Is it red?"', "stop", None),
    }
    assert world.change(study) == []
    world.write_files(study.folder, {"candidates.csv": files["candidates.csv"].replace("MAX_TOKENS", "stop")})
    with pytest.raises(InputError, match="has changed, but workers have begun"):
        world.change(study)


def test_a_persons_turn_keeps_its_line_breaks_beside_the_systems(task_study):
    row = 'c9,0.png,My hat,Which one?,"The red one.\n\nIt is new."\n'
    files = {"candidates.csv": "id,text\nc9,The blue one.\n"}
    study = task_study(
        '[rating]\ntasks = ["response"]\ncontrol_share = 0', count=1, files=files, extra_rows=row
    )
    [held] = work_through(world.enrol(study))
    assert {each.quote for each in controls(held)} == {"The red one.\n\nIt is new.", "The blue one."}


def test_a_finish_that_is_not_understood_is_refused(task_study):
    with pytest.raises(InputError, match='row 2: its finish is "error"; write one of stop, length, refusal'):
        task_study(ONE_RATER, files={"candidates.csv": "id,text,finish\nc0,Is it,error\n"})


def own_job(dataset, folder, output):
    world.write_files(folder, {"own.py": OWN})
    system, planner = resolve(read_choice("own.py:Given", {"output": output}, {}), folder), Planner()
    job = planner.generation(system, "question", dataset, planner.items(dataset, "question")[:1])
    run_jobs()
    job.refresh_from_db()
    return job


@pytest.mark.parametrize(
    ("output", "stored"),
    [
        (LIST, (LIST, "stop", "")),
        ("word " * 2000, ("word " * 2000, "stop", "")),
        ("x" * (MAX_OUTPUT_CHARACTERS + 1), ("x" * MAX_OUTPUT_CHARACTERS, "length", "")),
        ({"text": "<think>Hm</think>Is", "finish": "max_tokens", "model_version": 3}, ("Is", "length", "3")),
        ({"text": "Is it?", "finish": None}, ("Is it?", "", "")),
        ({"text": "Is it?", "finish": "glossy"}, "use one of stop, length, refusal"),
        ({"text": "Is", "finish_reason": "length"}, 'a dict with "text"'),
        (None, "return a string"),
    ],
    ids=range(8),
)
def test_ones_own_class_returns_a_whole_text_or_says_how_it_ended(database, tmp_path, output, stored):
    job = own_job(toy_dataset(tmp_path, [], [], [0]), tmp_path, output)
    if isinstance(stored, str):
        assert stored in job.error
    else:
        assert list(job.candidates.values_list("text", "finish", "model_version")) == [stored]


def test_a_saved_model_is_the_version_of_its_candidates(database, tmp_path):
    dataset, planner = toy_dataset(tmp_path), Planner()
    system = resolve(read_choice("t-gen:greedy", {"epochs": 1, "hidden_size": 4}, {}), Path())
    job = planner.generation(system, "question", dataset, planner.items(dataset, "question")[-1:])
    run_jobs()
    [candidate] = job.candidates.all()
    assert (candidate.model_version, bool(candidate.finish)) == (job.after.model.name, True)


@pytest.mark.parametrize("action", ["redact", "withdraw"])
@pytest.mark.e2e
def test_a_copy_of_a_workers_line_is_found_whatever_its_line_breaks(task_study, tmp_path, action):
    name = f"zelda{action}"
    dataset, copy = toy_dataset(tmp_path, [0], [], [1]), f"Did {name}\n\npaint\u00a0it?\n"
    writer = Worker.objects.create(external_id=f"writer-{action}")
    theirs = Turn.objects.filter(conversation__dataset=dataset, conversation__public_id="c0", number=2)
    theirs.update(speaker=writer.pseudonym, text=f"Did {name} paint it?")
    world.write_files(tmp_path, {"own.py": OWN.replace("self.output for", f"{copy!r} for")})
    system = f'{{ system = "{tmp_path}/own.py:Given", output = 0 }}'
    study = task_study(f"[candidates]\nsystems = [{system}]\n{ONE_RATER}", dataset=dataset)
    run_jobs()
    advance(task_set(study, "rating").pk)
    work_through(world.enrol(study))
    run_json("release", study.name, "--out", tmp_path / "release")
    run_json("import", name[::-1], tmp_path / "release")
    copies = {"Item", Candidate.__name__, ImportedRow.__name__}
    assert copies <= set(world.tables_holding(name))
    if action == "redact":
        redact(theirs.get().conversation_id, name)
    else:
        withdraw(writer)
    assert not copies & set(world.tables_holding(name))
