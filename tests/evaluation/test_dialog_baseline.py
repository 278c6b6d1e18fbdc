import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from crowdchat.corpus.exporting import export_dataset
from crowdchat.errors import InputError
from evaluation.candidates.reading import candidates_of, write_job_ranks
from evaluation.jobs.planning import Planner
from evaluation.models import Features
from evaluation.scoring.visdial import score_files
from evaluation.systems.baselines.backbones import Backbone
from evaluation.systems.choices import read_choice
from evaluation.systems.registry import load_model
from evaluation.systems.resolving import resolve
from evaluation.systems.saved import remove_model
from tests.support.dialogs import SMALL, dialog_study, toy_dialogs
from tests.support.processes import refusal, run_json
from tests.support.systems import run_jobs

pytestmark = pytest.mark.models


@pytest.fixture(scope="module")
def dataset(database, tmp_path_factory):
    return toy_dialogs(tmp_path_factory.mktemp("dialogs"))


@pytest.fixture(scope="module")
def trained(dataset, tiny_backbone):
    def train(system):
        settings = SMALL | ({} if system == "vd-text" else {"backbone": str(tiny_backbone)})
        job = Planner().training(resolve(read_choice(system, settings, {}), Path()), "answer", dataset)
        run_jobs()
        job.refresh_from_db()
        assert job.state == "done", job.error
        return job.model

    return train


def held_out(dataset):
    return [item for item in Planner().items(dataset, "answer") if item.split == "test"]


@pytest.mark.parametrize("system", ["vd-concat", "vd-attention"])
def test_both_decoders_learn_from_the_picture_and_the_caption(trained, dataset, tmp_path, system):
    saved, items = trained(system), held_out(dataset)
    resolved = resolve(read_choice(saved.name, {}, {}), Path())
    jobs = {
        by: Planner().generation(resolved, "answer", dataset, items, ranker=by)
        for by in ("ranking", "generating", "")
    }
    run_jobs()
    assert [each.text.lower() for each in candidates_of(jobs.pop(""), system)] == [
        each.references[0] for each in items
    ]
    export_dataset(dataset, "visdial", tmp_path / "test.json", split="test")
    for job in jobs.values():
        assert write_job_ranks(job, tmp_path / "ranks.json").metrics["mrr"] == 1
        assert score_files(tmp_path / "ranks.json", tmp_path / "test.json", None)["mrr"] == 1

    loaded = load_model(saved)
    examples = loaded.examples(items)
    shuffled = loaded.model.rank(replace(examples, features=np.roll(examples.features, 1, 0)), "ranking")
    right = {item.round for item, ranks in zip(items, shuffled, strict=True) if ranks[item.truth] == 1}
    assert right == {1}  # the thing, and never the colour


def test_each_distinct_option_is_encoded_once_and_the_context_once_a_round(trained, dataset):
    saved, items = trained("vd-text"), held_out(dataset)
    loaded, encoded = load_model(saved), {"options": 0, "history": 0, "question": 0}
    for name in encoded:
        getattr(loaded.model.network, name).register_forward_hook(
            lambda module, given, output, name=name: encoded.update({name: encoded[name] + len(output)})
        )
    short = replace(items[-1], options=items[-1].options[:2])
    found = [loaded.model.rank(loaded.examples(part), "ranking") for part in (items[:9], [*items[9:], short])]
    assert encoded == {"options": 5, "history": len(items) + 1, "question": len(items) + 1}
    assert sorted(found[1][-1]) == [1, 2]


def test_regions_are_stored_in_the_same_pass_as_the_whole_picture(trained, tiny_backbone):
    trained("vd-attention")
    sizes = {len(each.vector) // 2 for each in Features.objects.all()}
    assert sizes == {16, 16 * 16}
    pixels = torch.randn(2, 3, 28, 28)
    both = Backbone(str(tiny_backbone), with_regions=True).encode(pixels)
    assert np.array_equal(both[:, :16], Backbone(str(tiny_backbone)).encode(pixels))


def test_the_commands(trained, dataset, tmp_path):
    saved, out, data = trained("vd-text"), tmp_path / "ranks.json", ("--data", dataset.name)
    found = {
        system: run_json("rank", system, *data, "--split", "test", "--out", out)
        for system in ("frequency", "vd-text")
    }
    assert found["vd-text"]["mrr"] > found["frequency"]["mrr"]
    assert len(json.loads(out.read_bytes())) == found["frequency"]["ranked"] == 24
    assert run_json("generate", saved.name, *data, "--out", tmp_path / "answers.jsonl")["candidates"] == 24
    assert "is for the answer task" in refusal("train", "vd-text", *data, "--task", "question")
    assert "cannot rank options" in refusal("rank", "vlm", *data, "--out", out)


def test_it_can_answer_but_not_ask_and_is_not_removed_from_its_seat(trained, tmp_path):
    saved = trained("vd-concat")
    with pytest.raises(InputError, match="can be the answerer, but not the questioner"):
        dialog_study(tmp_path, chat__models={"systems": [saved.name], "seat": "questioner"})
    study = dialog_study(tmp_path, chat__models={"systems": [saved.name]})
    assert "trained on 3 of these photos" in study.model_partners.get().note
    with pytest.raises(InputError, match="has a seat in"):
        remove_model(saved)
