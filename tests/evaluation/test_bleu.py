import csv
import json
import random

import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

from crowdchat.errors import InputError
from evaluation.reports.automatic import Written, automatic_as_text, score_automatically, write_automatic
from evaluation.scoring.aligned_files import read_aligned, read_numbers
from evaluation.scoring.bleu import Bleu, correlation
from evaluation.scoring.smoothed import consensus, smoothed_bleu, smoothed_bleu_matrix
from evaluation.systems.baselines.items import Item
from tests.support.processes import refusal, run_json
from tests.support.world import write_files

sentences = st.lists(st.sampled_from("abcd"), max_size=8)
written = st.lists(st.sampled_from("abcd"), min_size=1, max_size=8)


@given(written, st.lists(written, min_size=1, max_size=3))
def test_smoothed_bleu_is_sacrebleus_with_one_added(hypothesis, references):
    wanted = sacrebleu.sentence_bleu(
        " ".join(hypothesis), list(map(" ".join, references)), "add-k", use_effective_order=False
    )
    assert 100 * smoothed_bleu(hypothesis, references) == pytest.approx(wanted.score)


@given(st.lists(sentences, min_size=1, max_size=6))
def test_the_matrix_holds_each_pairs_smoothed_bleu(pool):
    np.testing.assert_allclose(
        smoothed_bleu_matrix(pool), [[smoothed_bleu(a, [b]) for b in pool] for a in pool]
    )


def test_of_equals_the_consensus_is_the_first():
    assert (consensus([["a"], ["b"]]), consensus([["a"], ["b"], ["b"]]), consensus([["a"]])) == (0, 1, 0)


@pytest.mark.e2e
def test_the_command_matches_sacrebleu_on_real_dialogue_and_correlates_with_its_raters(
    outside_data, tmp_path
):
    with (outside_data / "multiref_dailydialog/mturk_rating_processed_output.csv").open() as file:
        rows = list(csv.DictReader(file))
    hypotheses, ratings = ([row[key] for row in rows] for key in ("response", "human_average_rating"))
    references = [
        list(each) for each in zip(*(row["all_references"].split("\t") for row in rows), strict=True)
    ]
    files = {"h": hypotheses, "human": ratings} | {f"r{n}": lines for n, lines in enumerate(references)}
    write_files(tmp_path, {name: "\n".join(lines) for name, lines in files.items()})
    found = run_json(
        "score",
        "bleu",
        "h",
        "r0",
        "r1",
        "r2",
        "r3",
        "--ratings",
        "human",
        cwd=tmp_path,
        CROWDCHAT_HOME=tmp_path / "home",
    )
    metric = sacrebleu.BLEU(force=True)
    assert found["bleu"] == metric.corpus_score(hypotheses, references).score
    assert found["signature"] == str(metric.get_signature())
    assert found["low"] < found["bleu"] < found["high"]
    each = [
        sacrebleu.sentence_bleu(h, r, "add-k").score for h, *r in zip(hypotheses, *references, strict=True)
    ]
    assert found["correlation"]["spearman"] == pytest.approx(
        spearmanr(each, list(map(float, ratings)))[0], abs=0.002
    )
    assert not (tmp_path / "home").exists()


def test_an_empty_line_is_a_reference_that_the_item_lacks(tmp_path):
    write_files(
        tmp_path, {"h": "a b c d\nThe cat\n", "r1": "a b c d\nthe cat sat on a mat\n", "r2": "a b c e\n\n"}
    )
    found = run_json("score", "bleu", "h", "r1", "r2", "--lowercase", cwd=tmp_path)
    assert found["bleu"] == pytest.approx(100 * np.exp(1 - 10 / 6))
    assert found["signature"].startswith("nrefs:var|case:lc")
    assert (found["distinct_1"], found["items"]) == (1, 2)
    write_files(tmp_path, {"r2": "a\n"})
    assert "r2 has 1 lines, and h has 2" in refusal("score", "bleu", "h", "r1", "r2", cwd=tmp_path)


@pytest.mark.parametrize(
    "data",
    [
        b"caf\xc3\xa9\n\nb",
        b"\xef\xbb\xbfcaf\xc3\xa9\r\n\r\nb\r\n\r\n\r\n",
        b"caf\xe9 \r\rb\r",
        "café\n\nb\n".encode("utf-16"),
    ],
)
def test_lines_are_the_same_however_the_file_was_saved(tmp_path, data):
    write_files(tmp_path, {"a": data, "b": "1\u20282\n2\x0c3\n4\n"})
    assert read_aligned([tmp_path / "a", tmp_path / "b"]) == [["café", "", "b"], ["1\u20282", "2\x0c3", "4"]]


def test_a_rating_is_a_number_or_missing(tmp_path):
    assert read_numbers(tmp_path, ["2,5", "", "3"]) == [2.5, None, 3]
    with pytest.raises(InputError, match='row 2: "nan" is not a number'):
        read_numbers(tmp_path, ["1", "nan"])


def test_distinct_n_and_undefined_correlations():
    metric = Bleu([["x"]])
    assert [metric.distinct(["a b a", "a b"], order) for order in (1, 2, 4)] == [2 / 5, 2 / 3, 0]
    assert correlation([(1, 1), (2, 2)]) is correlation([(1, 1), (2, 1), (3, 1)]) is None


def test_items_of_one_image_are_resampled_together():
    chance = random.Random(0)
    texts = [" ".join(chance.choices("abc", k=6)) for _ in range(20)] * 10
    metric = Bleu([["a b c a b c"]] * 200)
    by_item, by_image = metric.judge(texts), metric.judge(texts, list(range(20)) * 10)
    assert by_item["bleu"] == by_image["bleu"]
    assert by_image["high"] - by_image["low"] > 2 * (by_item["high"] - by_item["low"])
    assert metric.judge(texts) == by_item


def test_table_7_has_one_reference_and_all_and_keeps_names_as_text(tmp_path):
    items = [
        Item(
            n, "", "", str(n), "", "test", "", "", ("is it a red hat ?", "who made that cake ?")[: 1 + n % 2]
        )
        for n in range(4)
    ]
    texts = {
        "=first_&": ["Is it a red hat?"] * 4,
        "second": ["Is it a red hat?", "Who made that cake?"] * 2,
        "none": ["x"] * 4,
    }
    candidates = [
        Written("question", item, system, text, 1 if system == "none" else 3)
        for system, lines in texts.items()
        for item, text in zip(items, lines, strict=True)
    ]
    [group] = groups = score_automatically(candidates)
    single, multi = (
        [round(each[key]["bleu"]) for each in group["systems"].values()] for key in ("single", "multi")
    )
    assert (single[0], multi) == (100, [100, 100, 0]) and 0 < single[1] < 70
    assert [each["pearson"] for each in group["correlation"].values()] == pytest.approx([1, 1])
    assert "nrefs:var|case:lc" in automatic_as_text(groups)
    write_automatic(groups, tmp_path)
    assert json.loads((tmp_path / "bleu.json").read_bytes())["bleu"] == groups
    assert ",'=first_&," in (tmp_path / "bleu.csv").read_text()
    assert r"=first\_\& & 4 & 100.00" in (tmp_path / "bleu.tex").read_text()


@pytest.mark.parametrize(
    ("tokeniser", "hypothesis", "reference"),
    [
        ("zh", "这只狗叫什么名字？", "这只猫叫什么名字？"),
        ("zh", "这是你的iPhone 15 Pro吗？", "那是你的iPhone 15 Pro吗？"),
        ("char", "この犬の名前は何ですか。", "この猫の名前は何ですか。"),
        ("char", "สุนัขตัวนี้ชื่ออะไร", "แมวตัวนี้ชื่ออะไร"),
        ("13a", "Was this picture taken somewhere in 北京?", "Was that picture taken somewhere in 北京?"),
        ("13a", "이 강아지 이름은 무엇인지 말해 주세요", "그 강아지 이름은 무엇인지 말해 주세요"),
    ],
)
def test_the_tokeniser_suits_the_script(tokeniser, hypothesis, reference):
    metric = Bleu([[reference]])
    found = metric.judge([hypothesis])
    assert f"|tok:{tokeniser}|" in found["signature"]
    wanted = sacrebleu.corpus_bleu([hypothesis], [[reference]], tokenize=tokeniser).score
    assert 40 < found["bleu"] == pytest.approx(wanted)
    assert metric.judge([reference])["bleu"] == pytest.approx(100)
    assert metric.distinct([hypothesis, reference], 2) < 0.8


def test_the_command_chooses_the_tokeniser_unless_it_is_given(tmp_path):
    line = "{}\n你在哪里拍的这张{}片？\n".format
    write_files(tmp_path, {"h": line("这只狗叫什么名字？", "照"), "r": line("这只猫叫什么名字？", "相")})
    assert run_json("score", "bleu", "h", "r", cwd=tmp_path)["bleu"] == pytest.approx(70.71, abs=0.005)
    forced = run_json("score", "bleu", "h", "r", "--tokenize", "13a", cwd=tmp_path)
    assert (forced["bleu"], "tok:13a" in forced["signature"]) == (0, True)
    assert "sacrebleu[ja]" in refusal("score", "bleu", "h", "r", "--tokenize", "ja-mecab", cwd=tmp_path)


def test_every_system_and_table_gets_the_same_tokeniser():
    texts = ["这只猫叫什么名字？", "Is it a cat?"]
    items = [
        Item(n, f"c{n}", "", f"p{n}", "", ("test", "validation")[n], "", "", (text,))
        for n, text in enumerate(texts)
    ]
    candidates = [Written("question", items[n], f"s{n}", text) for n, text in enumerate(texts)]
    for chosen, named in ((None, "tok:zh"), ("char", "tok:char")):
        systems = [
            each for group in score_automatically(candidates, chosen) for each in group["systems"].values()
        ]
        assert [named in each["single"]["signature"] for each in systems] == [True, True]
