import json
import uuid
from itertools import product
from random import Random

import pytest

from crowdchat.corpus.images import catalogue
from crowdchat.corpus.queries import find_dataset
from evaluation.systems.datasets import read_items
from tests.support import world
from tests.support.dialogs import write_json
from tests.support.processes import refusal, run_json

pytestmark = pytest.mark.usefixtures("database")
ROW = {"target": "a", "candidate": "b", "captions": ["is red", "has a bow"]}


def imported(*arguments):
    return run_json("import", f"d{uuid.uuid4().hex[:8]}", *arguments)


def exported(name, folder, *options):
    run_json("export", name, "--format", "relative", "--out", out := folder / "out.json", *options)
    return json.loads(out.read_bytes())


def stripped(value):
    if isinstance(value, dict):
        return {key: stripped(each) for key, each in value.items()}
    return list(map(stripped, value)) if isinstance(value, list) else value.strip()


@pytest.mark.parametrize(
    ("file", "without_target"),
    [
        ("shoes/relative_captions_shoes.json", 0),
        ("shoes/captions_shoes.json", 0),
        ("fashion_iq/cap.dress.val.json", 0),
        ("fashion_iq/cap.dress.test.json", 2024),
    ],
)
def test_the_published_files_come_back_as_they_went_in(outside_data, tmp_path, file, without_target):
    done, rows = imported(outside_data / file), json.loads((outside_data / file).read_bytes())
    assert (done["added"], done["relative"]["without_target"]) == (len(rows), without_target)
    assert exported(done["name"], tmp_path) == stripped(rows)


def test_cocos_captions_describe_their_photos(outside_data):
    done = imported(outside_data / "coco_captions/captions.json")
    assert done["relative"] == {"pairs": 338, "captions": 1690, "without_target": 0, "without_reference": 338}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.json",
            json.dumps([{"Target": " a", "CANDIDATE": "b", "Captions": [" is red", None, "has a bow "]}, {}]),
        ),
        ("a.json", ("\ufeff" + json.dumps([ROW], indent=4).replace("\n", "\r\n")).encode("utf-16-le")),
        ("a.json", json.dumps([dict(reversed(ROW.items()))])),
        ("a.jsonl", json.dumps(ROW)),
        ("a.csv", "My pairs\n\nTarget;Reference;Caption 1;Caption 2\na;b;is red;has a bow\n;;;\n"),
    ],
)
def test_a_file_as_people_save_it(tmp_path, name, content):
    done = imported(world.write_files(tmp_path, {name: content}) / name)
    assert exported(done["name"], tmp_path) == [ROW]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"target": "a", "candidate": "b"}, "row 2: it has no caption"),
        ({"captions": ["is red"]}, 'row 2: it must name one "target"'),
        (ROW | {"target": ["a", "c"]}, 'row 2: it must name one "target"'),
        (ROW | {"captions": [{"text": "is red"}]}, 'row 2: "captions" is not text'),
        (ROW | {"split": "soon"}, "row 2: split"),
        (7, "row 2: it is not a JSON object"),
    ],
)
def test_a_fault_is_named_and_nothing_is_added(tmp_path, second, message):
    assert message in refusal("import", "faulty", write_json(tmp_path / "a.json", [ROW, second]))
    assert "There is no" in refusal("export", "faulty", "--out", tmp_path / "out.jsonl")


def test_a_repeat_adds_nothing_and_rows_without_a_target_are_never_merged(tmp_path):
    blind = [{"candidate": "b", "captions": [text]} for text in ("is red", "is long")]
    name = imported(first := write_json(tmp_path / "a.json", [ROW, ROW, blind[0]]))["name"]
    assert run_json("import", name, first)["added"] == 0
    assert run_json("import", name, write_json(tmp_path / "b.json", blind[1:]))["added"] == 1
    assert exported(name, tmp_path) == [ROW, ROW, *blind]
    shoes = exported(name, tmp_path, "--layout", "shoes")
    assert shoes[-1] == {"ReferenceImageName": "b", "RelativeCaption": "is long"} and len(shoes) == 6
    assert "use relative" in refusal("export", name, "--format", "igc", "--out", tmp_path / "a.csv")


@pytest.mark.parametrize("order", [1, -1])
def test_a_folder_lists_of_names_and_pairs_meet_in_any_order(tmp_path, order):
    files = {f"photos/{name}s/{name}.png": world.picture(name) for name in "abc"}
    world.write_files(
        tmp_path, files | {"train_names.txt": "a.png\r\nb.png\r\n\r\n", "eval_names.json": '["c"]'}
    )
    write_json(tmp_path / "pairs.json", [ROW, ROW | {"candidate": "c"}])
    name = f"d{uuid.uuid4().hex[:8]}"
    for file in ["photos", "train_names.txt", "eval_names.json", "pairs.json"][::order]:
        run_json("import", name, tmp_path / file)
    images = find_dataset(name).images.exclude(picture=None)
    assert sorted(images.values_list("split", "tags")) == [
        (split, [f"{name}s"]) for split, name in zip(("test", "train", "train"), "cab", strict=True)
    ]
    assert find_dataset(name).images.count() == 3
    # The second pair would show training a test image.
    assert [item.split for item in read_items(find_dataset(name), "feedback") if item.references] == [
        "train",
        "",
    ]


def test_the_catalogue_is_seeded_and_its_feedback_names_one_or_two_true_differences(tmp_path):
    made = [run_json("catalogue", tmp_path / name, "--count", 12) for name in "ab"]
    for file in ("relative.json", "images/object-0012.jpg"):
        assert (tmp_path / "a" / file).read_bytes() == (tmp_path / "b" / file).read_bytes()
    assert imported(made[0]["captions"], "--images", made[0]["images"])["without_image"] == 0
    assert "already" in refusal("catalogue", tmp_path / "a")
    chance, things = Random(0), list(product(*catalogue.ATTRIBUTES))
    meanings = {way: value for each in catalogue.ATTRIBUTES for value, ways in each.items() for way in ways}
    for target, shown in (chance.sample(things, 2) for _ in range(200)):
        named = [meanings[part] for part in catalogue.feedback(target, shown, chance).split(" and ")]
        assert set(named) <= set(target) - set(shown) and len(named) == min(2, len(set(target) - set(shown)))


@pytest.mark.e2e
def test_a_release_keeps_rows_that_have_no_target_and_no_photo(tmp_path):
    rows = [ROW, {"candidate": "b", "captions": ["is long"]}]
    name = imported(write_json(tmp_path / "cap.dress.test.json", rows))["name"]
    run_json("release", name, "--out", out := tmp_path / "release")
    assert json.loads((out / "relative/test.json").read_bytes()) == rows
    assert exported(imported(out)["name"], tmp_path) == rows
