"""Whatever a file holds, NUL and lone surrogates included, it is taken whole or refused by an InputError."""

import csv
import io
import json
import re
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tomli_w
from django.db import connection, transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.kinds.candidates import CandidateReader
from annotation.kinds.frames import FrameLabels, FrameSettings
from crowdchat.corpus.exporting import export_dataset
from crowdchat.corpus.formats import igc, jsonl, parquet, table, vqg
from crowdchat.corpus.formats.records import Record, SpeakerRecord, TurnRecord
from crowdchat.corpus.importing import import_conversations
from crowdchat.corpus.items import read_openings
from crowdchat.errors import InputError
from crowdchat.payments.sheets import mark_sheet_paid
from crowdchat.recruiting.single_use import read_worker_ids
from crowdchat.studies.actions.lifecycle import ImageOptions, create_study
from crowdchat.studies.studyfile import load_study_file
from evaluation.analysis.lexicon import read_lexicon
from evaluation.scoring.aligned_files import read_aligned, read_numbers
from evaluation.scoring.ratings_file import read_ratings
from tests.support import world
from tests.support.hostile import json_values, scalars, texts

pytestmark = pytest.mark.usefixtures("database")
EXAMPLES = 60


@contextmanager
def trial():
    """A folder, and a transaction that leaves nothing behind."""
    with tempfile.TemporaryDirectory() as folder, transaction.atomic():
        connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")  # as an export asks
        with suppress(InputError):
            yield Path(folder)
        transaction.set_rollback(True)


def saved(path, text):
    path.write_bytes(text.encode(errors="surrogatepass"))
    return path


def imported(read):
    def bring(path, study):
        dataset, _ = import_conversations("hostile", read(path))
        for format in ("jsonl", "table"):  # what went in must come out
            export_dataset(dataset, format, path.with_name(f"out.{format}"), status="all")

    return bring


def as_images(path, study):
    world.write_files(
        path.parent, {"a.png": world.picture(0), "study.toml": f'name = "x"\nimages = "{path.name}"'}
    )
    create_study(load_study_file(path.parent), ImageOptions())


def as_candidates(path, study):
    list(CandidateReader(read_openings(study.dataset), ["question"]).read(path))


OPENING = {
    "id": "1",
    "image": "a.png",
    "context": "Look",
    "question": "Why?",
    "response": "So",
    "split": "train",
}
TABLES = {
    "table": (imported(table.read), OPENING | {"tags": "a", "date": "2020-01-01", "status": "complete"}),
    "igc": (imported(igc.read), OPENING | {"multiref_questions": "Who?***How?", "multiref_responses": "No"}),
    "vqg": (imported(vqg.read), {"image_id": "1", "image_url": "a.png", "questions": "Who?---How?"}),
    "images": (as_images, {"image": "a.png", "tags": "a", "caption": "b", "licence": "c", "credit": "d"}),
    "candidates": (
        as_candidates,
        {"image": "photo-0.png", "task": "question", "system": "s", "text": "Why?"},
    ),
    "frames": (
        lambda path, study: FrameLabels().read_inputs(FrameSettings(inventory=path.name), path.parent, []),
        {"frame": "Travel", "slots": "Goal"},
    ),
    "ratings": (
        lambda path, study: read_ratings(path, {}),
        {"rater": "a", "item": "1", "system": "s", "rating": "3"},
    ),
    "lexicon": (lambda path, study: read_lexicon(path), {"word": "cat", "concreteness": "5"}),
    "ids": (lambda path, study: read_worker_ids(path), {"worker": "ann"}),
    "sheet": (
        lambda path, study: mark_sheet_paid(study, path, every_row=False),
        {"reference": "P-1", "worker": "ann", "amount": "1.50", "paid": "yes"},
    ),
}


@pytest.fixture(scope="module")
def study(web_process, tmp_path_factory):
    world.complete_chat(study := world.make_study(tmp_path_factory.mktemp("study"), images=1))
    return study


@pytest.mark.parametrize("kind", TABLES)
@settings(max_examples=EXAMPLES)
@given(data=st.data(), is_json=st.booleans())
def test_each_table(study, kind, data, is_json):
    read, sound = TABLES[kind]
    changes = st.dictionaries(
        st.sampled_from(list(sound)), json_values if is_json else texts, min_size=1, max_size=2
    )
    rows = [sound, sound | data.draw(changes)]
    writer = csv.DictWriter(text := io.StringIO(), list(sound))
    writer.writerows([{key: key for key in sound}, *rows])
    with trial() as folder:
        name, content = (
            ("t.jsonl", "\n".join(map(json.dumps, rows))) if is_json else ("t.csv", text.getvalue())
        )
        read(saved(folder / name, content), study)


def changes_to(model):
    return st.dictionaries(st.sampled_from(list(model.model_fields)), scalars | json_values, max_size=1)


@settings(max_examples=4 * EXAMPLES)
@given(changes_to(Record), changes_to(TurnRecord), changes_to(SpeakerRecord), st.booleans())
def test_nested_records(whole, turn, speaker, is_parquet):
    parts = {"turns": [{"text": "Look"} | turn], "speakers": [{"speaker": "a"} | speaker]}
    record = {"image": "a.png"} | parts | whole
    with trial() as folder:
        imported(jsonl.read)(saved(folder / "t.jsonl", json.dumps(record)), None)
    with trial() as folder:
        if is_parquet and _fits_parquet(record, folder / "t.parquet"):
            imported(parquet.read)(folder / "t.parquet", None)


def _fits_parquet(record, path):
    with suppress(pa.ArrowException, ValueError, OverflowError):
        pq.write_table(pa.Table.from_pylist([record]), path)
        return True
    return False


@given(st.lists(texts, max_size=3), st.lists(texts, max_size=3))
def test_files_of_lines(first, second):
    with trial() as folder:
        paths = [saved(folder / name, "\n".join(lines)) for name, lines in (("a", first), ("b", second))]
        read_numbers(paths[1], read_aligned(paths)[1])


def keys_in(values, above=()):
    for key, value in values.items():
        yield from keys_in(value, (*above, key)) if isinstance(value, dict) and value else [(*above, key)]


@pytest.fixture(scope="module")
def every_key(tmp_path_factory):
    sections = ("best", "references", "rating", "context", "frames", "report")
    text = "\n".join(f"[{name}]" for name in sections) + '\n[candidates]\nsystems = ["v-ret"]'
    folder = world.write_files(tmp_path_factory.mktemp("keys"), {"study.toml": text})
    return list(keys_in(load_study_file(folder).settings.model_dump()))


@settings(max_examples=6 * EXAMPLES)
@given(data=st.data(), value=texts | scalars | st.lists(scalars, max_size=2))
def test_the_study_file(every_key, data, value):
    keys = data.draw(st.sampled_from(every_key))
    values = f"images/x{value}" if keys == ("images",) else value  # "/" would import the whole machine
    for key in reversed(keys):
        values = {key: values}
    text = tomli_w.dumps({"name": "hostile"} | values)
    with trial() as folder:
        world.write_files(folder, {"images/a.png": world.picture(0)})
        if data.draw(st.booleans()):
            text = re.sub("[\ud800-\udfff]", lambda found: f"\\u{ord(found[0]):x}", text)
        create_study(load_study_file(saved(folder / "study.toml", text)), ImageOptions())
