import json
import uuid
from collections import Counter

import pytest

from annotation.actions.review import overrule
from crowdchat.corpus.pairs import read_pairs
from crowdchat.corpus.queries import find_dataset
from crowdchat.errors import Refusal
from crowdchat.studies.actions.withdrawal import withdraw
from tests.support import world
from tests.support.processes import run_json
from tests.support.searches import LEVELS, swatches
from tests.support.tasks import lease, submit, task_set


@pytest.fixture
def gallery(database, tmp_path):
    run_json("import", name := f"d{uuid.uuid4().hex[:8]}", swatches(tmp_path / "photos", 0))
    return find_dataset(name)


def distance(pair):
    one, other = (image.name.removesuffix(".png").split("-") for image in (pair.image, pair.first_shown))
    return sum(abs(LEVELS[a] - LEVELS[b]) for a, b in zip(one, other, strict=True))


def test_pairs_stay_in_a_split_and_look_alikes_are_nearer_than_random_ones(task_study, gallery):
    study = task_study("[relative]\npairs_per_target = 2", dataset=gallery)
    world.change(study, relative__per_item=0.1)
    items = list(task_set(study).items.all())
    assert len(items) == gallery.conversations.count() == 54
    assert Counter(gallery.images.values_list("split", flat=True)) == {
        "train": 19,
        "validation": 3,
        "test": 5,
    }
    pairs = {(each.conversation.image, each.conversation.first_shown) for each in items}
    assert len(pairs) == 54 and all(a != b and a.split == b.split for a, b in pairs)
    apart = {
        way: [
            distance(each.conversation)
            for each in items
            if (each.content["drawn"], each.split) == (way, "train")
        ]
        for way in ("look-alike", "random")
    }
    assert len(apart["random"]) == 19 and sum(apart["look-alike"]) < 0.6 * sum(apart["random"])


def test_only_counted_captions_reach_the_dataset(task_study, gallery, tmp_path):
    def exported():
        run_json("export", study.name, "--format", "relative", "--out", tmp_path / "out.json")
        return [
            row.get("captions") or [row["RelativeCaption"]]
            for row in json.loads((tmp_path / "out.json").read_bytes())
        ]

    study = task_study('[relative]\nsample = 4\npairs = "Look alike"', dataset=gallery)
    first, second = world.enrol(study), world.enrol(study)
    for worker in (first, second, first):
        submit(lease(worker), {"text": " is  redder "})
    for text, code in (("is redder!", "repeat"), ("asdfgh", "junk"), ("a", "too_short")):
        with pytest.raises(Refusal) as caught:
            submit(lease(first), {"text": text})
        assert caught.value.code == code
    assert sorted(exported()) == [["is redder"], ["is redder"] * 2]
    assert (gallery.usable_conversations().count(), world.earnings(first.pk)) == (2, {"item": 16})
    overrule(task_set(study).pk, first.worker, "exclude")
    assert exported() == [["is redder"]]
    withdraw(second.worker)
    assert read_pairs(gallery) == []
