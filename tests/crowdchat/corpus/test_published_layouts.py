import csv
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdchat.corpus.exporting import export_dataset
from crowdchat.corpus.formats import igc, table, vqg
from crowdchat.corpus.formats.guessing import guess_format
from crowdchat.corpus.formats.published import join_texts, split_texts
from crowdchat.corpus.importing import import_conversations
from crowdchat.errors import InputError
from evaluation.systems.datasets import read_items
from tests.support.processes import run_json
from tests.support.world import picture, write_files

pytestmark = pytest.mark.usefixtures("database")
IGC = (
    "id,extra,url,context,question,response,multiref_questions,multiref_responses\n"
    'k1,x,https://photos.example/a.jpg,"New bike, at last",Is it fast?,Very,'
    "Who sold it?***How much?,=1+1 wheels\n"
    "k2,x,https://photos.example/b.jpg,Rain again,Got a coat?,No,,\n"
)


def saved(folder, name, text):
    return write_files(folder, {name: text}) / name


def bring(reader, path, name=None):
    return import_conversations(name or uuid.uuid4().hex, reader.read(path))


def references(dataset, task):
    return [item.references for item in read_items(dataset, task)]


def test_an_igc_file_keeps_its_references_through_a_round_trip(tmp_path):
    dataset, _ = bring(igc, saved(tmp_path, "IGC_crowd_val.csv", IGC))
    export_dataset(dataset, "igc", tmp_path / "out.csv", split="validation")
    first = next(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert (list(first)[0:3:2], first["multiref_responses"]) == (["id", "url"], "'=1+1 wheels")
    for each in (dataset, bring(igc, tmp_path / "out.csv")[0]):
        assert references(each, "question") == [
            ("Is it fast?", "Who sold it?", "How much?"),
            ("Got a coat?",),
        ]
        assert references(each, "response") == [("Very", "=1+1 wheels"), ("No",)]
    assert export_dataset(dataset, "igc", tmp_path / "out.csv", split="test").conversations == 0


def test_the_command_tells_the_layout_and_finds_images_saved_by_id(tmp_path):
    write_files(tmp_path, {"IGC_crowd_test.csv": IGC, "photos/k1": picture(1)})
    found = run_json(
        "import", uuid.uuid4().hex, "IGC_crowd_test.csv", "--images", "photos", "--no-fetch", cwd=tmp_path
    )
    assert (found["without_image"], list(found["splits"])) == (1, ["test"])
    assert found["tasks"]["question"] == {"items": 2, "references": 4}


def test_a_later_edition_adds_only_its_new_references(tmp_path):
    dataset, _ = bring(igc, saved(tmp_path, "a.csv", IGC))
    later = saved(tmp_path, "b.csv", IGC.replace("How much?", "How much?***How much?***Why?"))
    assert [bring(igc, later, dataset.name)[1].references_added for _ in range(2)] == [2, 0]
    assert (dataset.conversations.count(), len(references(dataset, "question")[0])) == (2, 5)


@pytest.mark.parametrize("name", ["coco_train_all.csv", "coco_val_all.csv"])
def test_the_published_vqg_files_come_back_byte_for_byte(outside_data, tmp_path, name):
    export_dataset(bring(vqg, outside_data / "vqg" / name)[0], "vqg", tmp_path / name)
    assert (tmp_path / name).read_bytes() == (outside_data / "vqg" / name).read_bytes()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "image_id,image_url,questions\n1__2,a.jpg,Nice dog---Whose is it?--- How old?---\n"),
        (
            "t.csv",
            "Bing\n\nQuery Term;Image ID;Questions;ratings;Image URL\n"
            "dog;1__2;Nice dog---Whose is it?---How old?;x---1;a.jpg\n",
        ),
        (
            "t.jsonl",
            '{"image": "a.jpg", "image_id": "1__2", "questions": ["Nice dog", "Whose is it?", "How old?"]}',
        ),
    ],
)
def test_vqg_is_read_in_each_of_its_shapes(tmp_path, name, text):
    path = saved(tmp_path, name, text)
    [item] = read_items(bring(vqg, path)[0], "question")
    assert (guess_format(path), item.id, item.image) == ("vqg", "1__2", "a.jpg")
    assert item.references == ("Whose is it?", "Nice dog", "How old?")


def test_a_vqg_export_gathers_an_images_questions(tmp_path):
    dataset, _ = bring(
        table, saved(tmp_path, "t.csv", "id,image,question\nx,a.jpg,Why?\ny,b.jpg,Who?\nz,a.jpg,How?")
    )
    export_dataset(dataset, "vqg", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1:] == ["x,a.jpg,Why?---How?", "y,b.jpg,Who?"]


def test_an_id_that_a_spreadsheet_made_a_decimal_is_whole_again(tmp_path):
    [record] = vqg.read(saved(tmp_path, "t.csv", "image_id,questions\n12.0,Why?"))
    assert (record.id, record.source) == ("12", "12")


def test_a_row_that_names_no_image_is_refused(tmp_path):
    for reader, text in ((vqg, "image_id,questions\n,Why?"), (igc, "id,question\n,Why?")):
        with pytest.raises(InputError, match="row 2: it has no"):
            list(reader.read(saved(tmp_path, "t.csv", text)))


@given(st.lists(st.text("a *-='|?;[]\n").map(str.strip).filter(bool)), st.sampled_from(["***", "---"]))
def test_a_text_that_holds_the_separator_is_still_one_text(texts, separator):
    assert split_texts("t.csv", table.defuse(join_texts(texts, separator)).strip(), separator) == texts
