"""Ratings in researchers' layouts. The tables are model-written; in each, `strong` beats `weak`."""

import csv
import io
import json
from collections import defaultdict
from statistics import mean

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdchat.errors import InputError
from evaluation.scoring.ratings_file.reading import read_ratings
from tests.support.processes import refusal, run, run_json

BATCH = "HITId,WorkerId,AssignmentStatus,"
RIGHT = {"strong": 4.5, "weak": 1.5}
# Who rated what, and how: (HIT, worker, system, rating).
ONE_A_ROW = [
    ("H1", "W1", "strong", 5),
    ("H2", "W1", "weak", 1),
    ("H1", "W2", "strong", 4),
    ("H2", "W2", "weak", 2),
]
SHUFFLED = (
    "H1,W1,Approved,strong,weak,5,1\nH2,W1,Approved,weak,strong,1,5\n"
    "H1,W2,Approved,strong,weak,4,2\nH2,W2,Approved,weak,strong,2,4\n"
)
LONG = "W1,q1,strong,5\nW1,q1,weak,1\nW2,q1,strong,4\nW2,q1,weak,2\n"
TIMED = (
    BATCH + "Answer.strong,Answer.weak,Answer.time_ms\nH1,W1,Approved,5,1,8120\nH2,W1,Approved,4,2,9300\n"
    "H1,W2,Approved,4,2,7010\nH2,W2,Approved,5,1,12040\n"
)
WORDS = ["Very poor", "Poor", "Fair", "Good", "Very good"]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ratings")

    def read(text, name="r.csv", *, missing=(), answers=(), scale="", wide="", ignored=(), **renamed):
        (folder / name).write_text(text, encoding="utf-8")
        return read_ratings(folder / name, renamed, missing, answers, scale=scale, wide=wide, ignored=ignored)

    return read


def means(found, criterion=None):
    """Each system's mean on one criterion, which need not be named if it is the only one."""
    ratings, given = found.ratings, defaultdict(list)
    assert criterion or len(ratings.criterion.names) == 1
    for system, of, value in zip(ratings.system.codes, ratings.criterion.codes, ratings.value, strict=True):
        if criterion in (None, ratings.criterion.names[of]):
            given[ratings.system.names[system]].append(value)
    return {system: mean(values) for system, values in given.items()}


def batch(answers_for, system="Input.system"):
    """A batch with one output to a HIT. `answers_for` turns a rating into the answers, by heading."""
    rows = [
        {"HITId": hit, "WorkerId": worker, "AssignmentStatus": "Approved", system: name}
        | {f"Answer.{key}": value for key, value in answers_for(rating).items()}
        for hit, worker, name, rating in ONE_A_ROW
    ]
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def radios(pattern, yes="true", no="false", options=range(1, 6)):
    return lambda rating: {
        pattern.format(option): yes if place == rating else no for place, option in enumerate(options, 1)
    }


def packed(answers_for):
    return lambda rating: {"taskAnswers": json.dumps([answers_for(rating)])}


@pytest.mark.parametrize(
    "answers_for",
    [
        *map(
            radios, ["quality.{}", "q.{}", "q{}.on", "quality_{}.on", "{}.on", "q1_{}.on", "q{0}.{0}", "q_{}"]
        ),
        *map(radios, ["q{0}.q{0}", "q.{} - label", "q.{}. Label", "task.quality.{}"]),
        radios("q.{}", "TRUE", "False"),
        radios("q.{}", "WAHR", "FALSCH"),
        radios("q.{}", "1", "0"),
        radios("q.{}", "true", ""),
        packed(lambda rating: {"quality": radios("{}", True, False)(rating), "comment": "ok"}),
        packed(radios("q{}", {"on": True}, {"on": False})),
    ],
)
def test_radio_buttons_give_the_rating_and_its_scale(read, answers_for):
    found = read(batch(lambda rating: answers_for(rating) | {"age": 20 + 7 * rating, "agree.on": "true"}))
    assert (means(found), found.scale) == (RIGHT, (1, 5))
    assert {"Answer.age", "Answer.agree.on"} <= set(found.columns.left_out)


def test_radio_buttons_in_any_order_and_around_zero(read):
    found = read(batch(lambda rating: dict(sorted(radios("q.{}", options=range(-2, 3))(rating).items()))))
    assert (means(found), found.scale) == ({"strong": 1.5, "weak": -1.5}, (-2, 2))
    halves = read(batch(radios("q.{}", options=[0, 0.5, 1, 1.5, 2])))
    assert means(halves) == {"strong": 1.75, "weak": 0.25}


@pytest.mark.parametrize(
    "answers_for",
    [
        packed(lambda rating: {"rating": rating}),
        packed(lambda rating: {"rating": str(rating), "feedback": "None at all."}),
        packed(lambda rating: {"q": {"label": f"{rating} - {WORDS[rating - 1]}"}}),
        packed(lambda rating: {"data": json.dumps({"rating": rating})}),
        lambda rating: {"q.label": f"{rating} - {WORDS[rating - 1]}"},
        lambda rating: {"q": f"{WORDS[rating - 1]} ({rating})", "comment": "{}"},
        lambda rating: {"rating": f"{rating} stars", "time_ms": 900 * rating, "gender": "f"},
    ],
)
def test_numbers_however_a_form_recorded_them(read, answers_for):
    found = read(batch(answers_for))
    assert (means(found), found.scale) == (RIGHT, None)


@pytest.mark.parametrize(
    "answers_for",
    [
        radios("q.{}", options=WORDS),
        radios("q.{}", options=[word.lower().replace(" ", "_") for word in WORDS]),
        radios("q_{}.on", options=[word.lower().replace(" ", "_") for word in WORDS]),
        lambda rating: {"q.label": WORDS[rating - 1]},
        lambda rating: {"q": WORDS[rating - 1].upper()},
    ],
)
def test_words_need_a_scale_and_no_other_number_stands_in_for_them(read, answers_for):
    text = batch(lambda rating: answers_for(rating) | {"age": 60 - rating})
    with pytest.raises(InputError, match=r"holds words.*--scale"):
        read(text)
    found = read(text, scale=",".join(WORDS), ignored=["age"])
    assert (means(found), found.scale) == (RIGHT, (1, 5))


@pytest.mark.parametrize(
    ("system", "answer", "positions"),
    [
        ("model_{}", "rating_{}", "ab"),
        ("model_name_{}", "fluency_{}", "12"),
        ("model{}", "rating{}", "AB"),
        ("system_{}", "score_{}", ["left", "right"]),
        ("model_{}", "rating_{}", ["top", "bottom"]),
        ("model_{}", "rating_{}", ["i", "ii"]),
        ("{}_model", "{}_quality", ["left", "right"]),
        ("model{}", "model{}_fluency", "12"),
        ("model_{}", "q1_{}", "01"),
        ("model_{}", "q1_model_{}", "12"),
        ("sys{}", "sum{}grade", "12"),
        ("modelName{}", "{}", "AB"),
    ],
)
def test_a_screen_position_is_paired_with_its_system(read, system, answer, positions):
    headings = [
        f"{pattern.format(at)}" for pattern in (f"Input.{system}", f"Answer.{answer}") for at in positions
    ]
    found = read(f"{BATCH}{','.join(headings)}\n{SHUFFLED}")
    assert (means(found), found.ratings.item.names) == (RIGHT, ["H1", "H2"])


def test_positions_outside_mturk_and_with_several_criteria(read):
    found = read(
        "rater,item,model_a,model_b,fluency_a,fluency_b,zest_a,zest_b,winner\n"
        "W1,q1,strong,weak,5,1,3,2,a\nW2,q1,weak,strong,2,4,2,3,b\n"
    )
    assert (means(found, "fluency"), means(found, "zest")) == (RIGHT, {"strong": 3, "weak": 2})
    assert found.columns.left_out == ["winner"]


def test_a_hit_that_shows_one_system_twice_holds_two_items(read):
    found = read(
        f"{BATCH}Input.model_1,Input.model_2,Answer.q_1,Answer.q_2\nH,W,Approved,strong,strong,5,4\n"
    )
    assert (means(found), found.repeated, len(found.ratings.item.names)) == ({"strong": 4.5}, 0, 2)


@pytest.mark.parametrize(
    "answers", ["rating_a,rating_b", "A,B", "left,right", "fluency_1,fluency_2", "ratinga,ratingb"]
)
def test_positions_are_never_scored_as_systems(read, answers):
    headings = ",".join(f"Answer.{each}" for each in answers.split(","))
    with pytest.raises(InputError, match=r"screen positions.*--system"):
        read(f"{BATCH}Input.x,Input.z,{headings}\n{SHUFFLED}")


def test_the_option_names_the_first_of_the_columns_that_give_the_systems(read):
    text = f"{BATCH}Input.source_1,Input.source_2,Answer.q_1,Answer.q_2\n{SHUFFLED}"
    with pytest.raises(InputError, match="screen positions"):
        read(text)
    for heading in ("Input.source_1", "Input.source", "source"):
        assert means(read(text, system=heading)) == RIGHT


def test_positions_that_do_not_match_are_refused(read):
    with pytest.raises(InputError, match=r"not plain which of 'Input.model_0'"):
        read(f"{BATCH}Input.model_0,Input.model_1,Answer.q_1,Answer.q_2\n{SHUFFLED}")


@pytest.mark.parametrize(
    ("headings", "message"),
    [
        ("Input.model,Input.baseline,Answer.rating_1,Answer.rating_2", "names systems too"),
        ("Input.model,Input.model_2,Answer.rating,Answer.rating_2", "not plain which"),
        ("Input.model_near,Input.model_far,Answer.near,Answer.far", "may name the systems"),
    ],
)
def test_a_second_column_of_systems_is_not_passed_over(read, headings, message):
    with pytest.raises(InputError, match=message):
        read(f"{BATCH}{headings}\n{SHUFFLED}")


def test_every_criterion_of_a_batch_is_read(read):
    found = read(batch(lambda rating: {"score": rating, "fluency": min(rating + 1, 4)}, "Input.model"))
    assert (means(found, "score"), means(found, "fluency")) == (RIGHT, {"strong": 4, "weak": 2.5})


def test_criteria_are_not_compared_as_systems(read):
    found = read("HITId,WorkerId,Answer.fluency,Answer.zest\nH1,W1,5,2\n")
    assert (means(found, "fluency"), means(found, "zest")) == ({"all": 5}, {"all": 2})


@pytest.mark.parametrize(
    ("headings", "wide"),
    [
        ("strong_fluency,weak_fluency,strong_accuracy,weak_accuracy", ""),
        ("fluency.strong,fluency.weak,accuracy.strong,accuracy.weak", "system"),
        ("fluency_strong,fluency_weak,zest_strong,zest_weak", "criterion,system"),
    ],
)
def test_a_heading_may_hold_a_system_and_a_criterion(read, headings, wide):
    answers = ",".join(f"Answer.{each}" for each in headings.split(","))
    found = read(f"HITId,WorkerId,{answers}\nH1,W1,5,1,1,1\nH1,W2,4,2,1,1\n", wide=wide)
    assert means(found, "fluency") == RIGHT


@pytest.mark.parametrize("timer", ["time_ms", "t", "elapsed"])
def test_a_timer_is_never_a_system(read, timer):
    text = TIMED.replace("time_ms", timer)
    with pytest.raises(InputError, match=rf'"Answer.{timer}" is on another scale.*--answer'):
        read(text)
    assert means(read(text, answers=["strong", "weak"])) == means(read(text, ignored=[timer])) == RIGHT


@pytest.mark.parametrize(
    "heading", ["model_name", "method", "Condition", "source", "modelID", "run_id", "version"]
)
@pytest.mark.parametrize("rows", [LONG, LONG.replace("q1,weak", "q2,weak")], ids=["shared", "apart"])
def test_a_column_that_may_name_the_systems_is_not_passed_over(read, heading, rows):
    text = f"rater,item,{heading},rating\n{rows}"
    with pytest.raises(InputError, match=f'"{heading}".*was not read.*--system "{heading}"'):
        read(text)
    assert (means(read(text, system=heading)), means(read(text, system=""))) == (RIGHT, {"all": 3})


@pytest.mark.parametrize("heading", ["text", "comment", "gender", "submitted at", "annotation_id", "output"])
def test_other_columns_are_only_listed(read, heading):
    values = {"submitted at": ["2024-01-01", "2024-01-02"], "output": ["Is it yours?", "A dog."]}
    first, second = values.get(heading, ["strong", "weak"])
    rows = LONG.replace("strong", first).replace("weak", second)
    found = read(f"rater,item,{heading},rating\n" + rows.replace(f"q1,{second}", f"q2,{second}"))
    assert (means(found), found.columns.left_out) == ({"all": 3}, [heading])


@pytest.mark.parametrize(("heading", "values"), [("asked", ["zest", "pep"]), ("question_id", [1, 2])])
def test_answers_to_different_questions_are_not_averaged(read, heading, values):
    rows = "".join(f"{row},{value}\n" for row in LONG.split() for value in values)
    text = f"rater,item,system,rating,{heading}\n{rows}"
    with pytest.raises(InputError, match=f'"{heading}".*would be averaged.*--criterion'):
        read(text)
    assert (
        means(read(text, criterion=heading), str(values[0])) == means(read(text, ignored=[heading])) == RIGHT
    )


@pytest.mark.parametrize(
    ("text", "wide"),
    [
        ("rater,item,strong,weak\nW1,q1,5,1\nW2,q1,4,2\n", "system"),
        (",rater,item,strong,weak,comment\n0,W1,q1,5,1,\n1,W2,q1,4,2,Hard to say.\n", "system"),
        ("item,system,rater1,rater2\nq1,strong,5,4\nq1,weak,1,2\n", "rater"),
        ("item,system,Ann,Bob,Cy\nq1,strong,5,4,\nq1,weak,1,,2\n", "rater"),
        ("item,system,rating_1,rating_2\nq1,strong,5,4\nq1,weak,1,2\n", "rater"),
        ("rater,system,q1,q2\nW1,strong,5,4\nW1,weak,1,2\n", "item"),
    ],
)
def test_a_wide_table_is_read_as_its_refusal_says(read, text, wide):
    with pytest.raises(InputError, match=f'no column "rating".*--wide {wide}'):
        read(text)
    assert means(read(text, wide=wide)) == RIGHT


def test_a_number_that_is_no_rating_does_not_become_a_system(read):
    with pytest.raises(InputError, match='"trial" holds numbers, but its name is not that of a rating'):
        read("trial,rater,item,strong,weak\n1,W1,q1,5,1\n2,W2,q1,4,2\n", wide="system")


def test_criteria_as_columns(read):
    text = "rater,item,system,fluency,zest\n" + "".join(f"{row},3\n" for row in LONG.split())
    with pytest.raises(InputError, match="--wide criterion"):
        read(text)
    assert means(read(text, wide="criteria"), "fluency") == means(read(text, rating="fluency")) == RIGHT
    assert means(read(text, answers=["fluency", "zest"]), "zest") == {"strong": 3, "weak": 3}
    assert read(text.replace("fluency", "score")).columns.left_out == ["zest"]


@pytest.mark.parametrize(
    ("scale", "cells", "expected", "ends"),
    [
        ("Poor,Fair,Good", ["Good", "Poor", "good ", "Fair"], [3, 1.5], (1, 3)),
        ("No=0,Partly=0.5,Yes=1", ["Yes", "No", "Yes", "Partly"], [1, 0.25], (0, 1)),
        ("False,True", ["TRUE", "false", "true", "true"], [2, 1.5], (1, 2)),
        ("B-,B,B+", ["B+", "B-", "B+", "B"], [3, 1.5], (1, 3)),
        ("1-5", [5, 1, 4, 2], [4.5, 1.5], (1, 5)),
        ("-3 to 3", [3, -3, 2, 0], [2.5, -1.5], (-3, 3)),
        ("0,1,2", [2, 0, 2, 1], [2, 0.5], (0, 2)),
    ],
)
def test_a_stated_scale(read, scale, cells, expected, ends):
    rows = "".join(f"{row[:-1]}{cell}\n" for row, cell in zip(LONG.split(), cells, strict=True))
    found = read(f"rater,item,system,rating\n{rows}", scale=scale)
    assert (list(means(found).values()), found.scale) == (expected, ends)


@pytest.mark.parametrize(
    ("last", "options", "message"),
    [
        ("6", {"scale": "1-5"}, 'row 6: the rating "6" is outside the scale of 1 to 5'),
        ("Superb", {"scale": "A,B,C,D,E"}, 'row 6: the rating "Superb" is not in --scale'),
        ("6 - Don't know", {}, 'row 6.*not a number; pass --missing "6 - Don'),
        ("N/A", {}, 'row 6.*pass --missing "N/A"'),
        ("3 or 4", {}, "row 6.*not a number; correct it"),
        ("-99", {}, 'row 6.*far from all the others; pass --missing="-99"'),
        ("3", {"scale": "Good"}, "is no scale"),
        ("3", {"scale": "Good,good"}, "is no scale"),
        ("3", {"wide": "rows"}, "does not say what the columns are"),
        ("3", {"wide": "system"}, 'already gives the system; pass --system ""'),
        ("3", {"ignored": ["age"]}, 'no column "age"; give --ignore'),
    ],
)
def test_what_cannot_be_a_rating_is_refused(read, last, options, message):
    with pytest.raises(InputError, match=message):
        read(f"rater,item,system,rating\n{LONG}W3,q1,weak,{last}\n", **options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (batch(lambda rating: {"q.1": "true", "q.2": "true"}), 'row 2: the rating "1 and 2"'),
        (batch(lambda rating: {"taskAnswers": '[{"q": '}), "row 2: Answer.taskAnswers is not valid JSON"),
        (batch(lambda rating: {"age": 20 + rating}), "none of 'Answer.age' seems to hold ratings"),
        (batch(lambda rating: {"q": rating, "confidence": 3}), '"Answer.confidence".*--answer'),
        (batch(lambda rating: {"q": rating}, "Input.generator"), '--system "Input.generator"'),
        (batch(lambda rating: {"q": rating}, "Input.origin"), '--system "Input.origin"'),
        (batch(lambda rating: {"q": rating}).replace("Approved", "Rejected"), "every assignment is rejected"),
        ("HITId,WorkerId,Answer.us_zest,Answer.us_pep,Answer.it_zest,Answer.it_pep\nH,W,1,2,3,4", "or both"),
    ],
    ids=range(8),
)
def test_a_batch_that_could_be_misread_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("kept", [(0, 1), (0,), (1,)])
def test_the_further_header_rows_of_qualtrics_are_skipped(read, kept):
    further = [
        "Response ID,Your id,Item,System,How good is it?",
        ",".join(f'"{{""ImportId"":""QID{n}""}}"' for n in range(5)),
    ]
    rows = ["", *(further[at] for at in kept), "R_1,W1,q1,strong,5", "R_2,W2,q1,weak,2"]
    found = read("\n".join(["ResponseId,participant_id,item,system,rating", *rows]))
    assert (means(found), found.missing) == ({"strong": 5, "weak": 2}, 0)


def test_json_in_any_arrangement_and_parquet(read, tmp_path):
    rows = [{"rater": w, "item": hit, "system": name, "rating": rating} for hit, w, name, rating in ONE_A_ROW]
    lines = "\n".join(json.dumps(dict(reversed(row.items())) if n % 2 else row) for n, row in enumerate(rows))
    for text in (lines, json.dumps(rows, indent=2), json.dumps({"data": rows})):
        assert means(read(text, "r.json")) == means(read(text, "r.jsonl")) == RIGHT
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "r.parquet")
    assert means(read_ratings(tmp_path / "r.parquet", {})) == RIGHT
    del rows[0]["system"]
    with pytest.raises(InputError, match="row 1: the system is empty"):
        read(json.dumps(rows), "r.json")


@given(st.data(), st.sampled_from(["1234", "abcd"]), st.integers(2, 4), st.booleans())
def test_no_order_of_columns_or_positions_changes_a_mean(read, data, positions, count, as_radios):
    systems, rows, given = ["ours", "gpt-4", "t5_base", "human"][:count], [], defaultdict(list)
    for hit in range(3):
        rows.append(row := {"HITId": hit, "WorkerId": "W"})
        for at, system in zip(positions, data.draw(st.permutations(systems)), strict=False):
            given[system].append(rating := data.draw(st.integers(1, 5)))
            answers = radios(f"Answer.q_{at}.{{}}")(rating) if as_radios else {f"Answer.q_{at}": rating}
            row |= {f"Input.model_{at}": system, **answers}
    writer = csv.DictWriter(text := io.StringIO(), data.draw(st.permutations(list(rows[0]))))
    writer.writeheader()
    writer.writerows(rows)
    assert means(read(text.getvalue())) == pytest.approx({name: mean(each) for name, each in given.items()})


def test_the_command_says_what_it_read_and_what_it_left_out(tmp_path):
    (path := tmp_path / "batch.csv").write_text(TIMED)
    assert "--answer" in refusal("score", "ratings", path)
    command = ("score", "ratings", path, "--answer", "strong", "--answer", "weak", "--scale", "1-5")
    scores = run_json(*command)
    assert (round(scores["alpha"], 3), scores["systems"]["strong"]["mean"]) == (0.650, 4.5)
    assert scores["columns"] == {
        "read": {"HITId": "item", "WorkerId": "rater", "AssignmentStatus": "status"}
        | {f"Answer.{name}": f'rating (system "{name}")' for name in RIGHT},
        "left_out": ["Answer.time_ms"],
    }
    printed = run(*command).stdout
    assert "WorkerId as rater" in printed and "Columns left out: Answer.time_ms." in printed


def test_what_a_spreadsheet_adds_to_a_wide_table_is_no_rating(read):
    text = "item,Ann,Bob,Mean rating\nq1,5,4,4.5\nq2,1,2,1.5\n"
    with pytest.raises(InputError, match=r'"Mean rating" holds numbers.*--ignore'):
        read(text, wide="rater")
    with pytest.raises(InputError, match='row 4: "Average" sums up'):
        read(text + "Average,3,3,3\n", wide="rater", ignored=["Mean rating"])
    with pytest.raises(InputError, match=r'row 2: the rating "#REF!" is not a number in "Ann"'):
        read(text.replace("q1,5", "q1,#REF!"), wide="rater", ignored=["Mean rating"])


def test_other_spellings_of_a_name_or_an_id_are_the_same_one(read):
    found = read("rater,item,system,rating\n1,7,strong,5\n2,7.0,ｓｔｒｏｎｇ,4\n1.0,8,strong.,3\n```\n")
    ratings = found.ratings
    assert (means(found), ratings.item.names, ratings.rater.names) == ({"strong": 4}, ["7", "8"], ["1", "2"])


@pytest.mark.parametrize(
    ("heading", "values", "role"),
    [
        ("task_type", ("summarisation", "translation"), "task"),
        ("Task Name", ("caption", "answer"), "task"),
        ("subtask", ("easy", "hard"), "task"),
        ("question_type", ("wit", "tact"), "task"),
        ("question", ("How fluent is it?", "How accurate is it?"), "criterion"),
        ("Title", ("Rate fluency", "Rate accuracy"), "criterion"),
    ],
)
def test_an_unread_column_of_tasks_or_criteria_is_refused_though_no_rating_repeats(
    read, heading, values, role
):
    rows = (f"W{n % 3},q{n},{'ab'[n % 2]}x,{values[n // 2 % 2]},{1 + n % 5}\n" for n in range(24))
    text = f"rater,item,system,{heading},score\n{''.join(rows)}"
    with pytest.raises(InputError, match=f'--{role} "{heading}"'):
        read(text)
    assert tuple(getattr(read(text, **{role: heading}).ratings, role).names) == values


def test_the_items_own_questions_are_no_criteria(read):
    rows = (f"W{n},q{n % 2},s,{('Is it natural?', 'Who won?')[n % 2]},3\n" for n in range(12))
    assert means(read(f"rater,item,system,question,score\n{''.join(rows)}")) == {"s": 3}


def test_a_qualtrics_export_needs_only_to_say_what_its_columns_are(read):
    own = "StartDate,EndDate,Status,Progress,Duration (in seconds),Finished,ResponseId,DistributionChannel"
    rows = [
        f"{own},Q1_ours,Q1_base,Q2_ours,Q2_base",
        "Start Date,End Date,Response Type,Progress,Duration,Finished,Response ID,Channel,A?,B?,C?,D?",
        "2026-01-01,2026-01-01,1,100,20,1,R_0,preview,1,1,1,1",
        *(f"2026-01-01,2026-01-01,0,100,20{n},1,R_{n},anonymous,5,1,4,2" for n in (1, 2)),
    ]
    assert means(read("\n".join(rows), wide="item,system")) == {"ours": 4.5, "base": 1.5}


def test_wide_headings_are_split_alike_or_refused(read):
    text = "rater,item,ours_humor,ours_safety,base_humor,base_safety\nW1,q1,4,2,2,4\n"
    with pytest.raises(InputError, match="--wide system,criterion"):
        read(text, wide="system")
    assert means(read(text, wide="system,criterion"), "humor") == {"ours": 4, "base": 2}
