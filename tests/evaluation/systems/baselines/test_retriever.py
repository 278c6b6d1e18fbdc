import gzip
import random
import struct
from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdchat.corpus.outputs import Output
from crowdchat.errors import InputError
from evaluation.systems.baselines import neighbours
from evaluation.systems.baselines.model_file import ModelFile
from evaluation.systems.baselines.monitor import Monitor
from evaluation.systems.baselines.retriever import Retriever
from evaluation.systems.baselines.word_vectors import load_word_vectors, train_word_vectors
from evaluation.systems.registry import SYSTEMS
from tests.support.systems import toy_examples

pytestmark = pytest.mark.models


def built(system, train, validation=(), **settings):
    kind = SYSTEMS[system]
    return Retriever.train(kind, kind.settings(**settings), train, toy_examples(validation), Monitor())


def saying(examples, *references):
    return replace(
        examples, items=[replace(i, references=r) for i, r in zip(examples.items, references, strict=True)]
    )


@settings(max_examples=40)
@given(seed=st.integers(0, 1000), rows=st.integers(1, 50), count=st.integers(1, 12))
def test_neighbours_found_block_by_block_are_the_true_ones(seed, rows, count):
    torch.manual_seed(seed)
    queries, index = torch.randn(7, 16), torch.randn(rows, 16)
    barred = {query: torch.randint(rows, (query % 3,)).tolist() for query in range(7)}
    orders = (queries @ index.T).argsort(descending=True).tolist()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(neighbours, "ROWS_AT_ONCE", 12)
        patch.setattr(neighbours, "GROUP", 2)
        patch.setattr(neighbours, "QUERIES_AT_ONCE", 3)
        found = neighbours.nearest(queries, index, count, barred)
    assert found == [[row for row in order if row not in barred[n]][:count] for n, order in enumerate(orders)]


def test_the_pools_consensus_wins_over_the_nearest_item():
    train = toy_examples([0, 3, 6, 9, 1])
    train = saying(
        train,
        ("Odd one out",),
        ("Whose car is that?",),
        ("Whose car is it?",),
        ("What car is that?",),
        ("Far",),
    )
    query = replace(toy_examples([99]), features=train.features[:1])
    assert built("v-ret", train, neighbours=1).write(query) == [Output("Odd one out", "stop")]
    assert built("v-ret", train, neighbours=4).write(query) == [Output("Whose car is that?", "stop")]


@pytest.mark.parametrize("system", ["v-ret", "vt-ret"])
def test_an_item_never_retrieves_itself_or_its_picture(system):
    train = saying(toy_examples([0, 0, 1, 2]), ("own",), ("own",), ("second",), ("third",))
    for count in (1, 30):
        written = built(system, train, neighbours=count).write(train)
        assert not any(each.text in item.references for each, item in zip(written, train.items, strict=True))
    assert built(system, train[:2]).write(train[:1]) == [Output("", "stop")]


def test_vt_ret_uses_the_text_too_and_survives_saving(tmp_path):
    model, test = built("vt-ret", toy_examples(range(36)), range(40, 52)), toy_examples(range(100, 112))
    model.to_file().save(tmp_path / "m")
    file, kind = ModelFile.load(tmp_path / "m"), SYSTEMS["vt-ret"]
    wanted = [Output(item.references[0], "stop") for item in test.items]
    assert Retriever.from_file(kind, kind.settings(), file).write(test) == wanted
    assert Retriever.from_file(kind, kind.settings(image_weight=1), file).write(test) != wanted
    assert torch.equal(built("vt-ret", toy_examples(range(36)), range(40, 52)).index, model.index)


@pytest.mark.parametrize(
    "name", ["vectors.txt", "vectors.bin", "vectors.bin.gz", "glove.txt", "glove.txt.gz"]
)
def test_word_vectors_are_read_in_each_usual_form(tmp_path, name):
    vectors, path = {"Car": (1, 0), "hat": (0, 1), "car": (5, 5), "café": (2, 2)}, tmp_path / name
    data = b"" if "glove" in name else b"4 2\n"
    for word, vector in vectors.items():
        numbers = struct.pack("<2f", *vector) if ".bin" in name else b"%.1f %.1f" % vector
        data += word.encode() + b" " + numbers + b"\n"
    path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    loaded = load_word_vectors(path, [["car"]])
    assert (loaded.words, loaded.mean(["car", "hat", "other"]).tolist()) == (
        ["car", "hat", "café"],
        [0.5, 0.5],
    )
    assert built("vt-ret", toy_examples(range(6)), word2vec=str(path)).index.shape == (6, 3 + 2)


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (b"", "cannot be read"),
        (gzip.compress(b"x", mtime=0), "cannot be read|no word"),
        (b"5 2\ncar 1 0\n", "cannot be read"),
        (b"car 1 0\nhat 1\n", "cannot be read"),
        (b"car one two\n", "cannot be read"),
        (b"chien 1 0\n", "no word"),
    ],
)
def test_unusable_word_vectors_are_refused_with_the_reason(tmp_path, data, why):
    (tmp_path / "v.txt").write_bytes(data)
    with pytest.raises(InputError, match=why):
        load_word_vectors(tmp_path / "v.txt", [["car"]])


def test_a_binary_file_of_word_vectors_that_is_cut_short_is_refused(tmp_path):
    (tmp_path / "v.bin").write_bytes(b"2 2\ncar " + struct.pack("<2f", 1, 0) + b"hat \0\0")
    with pytest.raises(InputError, match="ends after 1 of its 2 words"):
        load_word_vectors(tmp_path / "v.bin", [["car"]])


def test_trained_word_vectors_put_the_words_of_one_topic_together():
    topics, chance = [[f"{topic}{n}" for n in range(30)] for topic in "abcdef"], random.Random(0)
    trained = train_word_vectors([chance.sample(topic, 6) for topic in topics * 40], 0, Monitor())
    vectors = torch.nn.functional.normalize(torch.from_numpy(trained.vectors).float())
    nearest = (vectors @ vectors.T).fill_diagonal_(-1).argmax(1).tolist()
    assert [trained.words[place][0] for place in nearest] == [word[0] for word in trained.words]
