import pytest

from crowdchat.errors import InputError
from evaluation.scoring.ratings_file.reading import read_ratings
from tests.support.world import write_files

HEADER = "rater,item,system,rating\n"
EXPECTED = [("w1", "1", "human", 3), ("w1", "1", "bot", 1.5), ("w2", "1", "human", -2)]


@pytest.fixture
def read(tmp_path):
    def read(text, name="r.csv", missing=(), answers=(), **renamed):
        return read_ratings(write_files(tmp_path, {name: text}) / name, renamed, missing, answers)

    return read


def rows(read, *extra):
    ratings = read.ratings
    labels = [getattr(ratings, column) for column in ("rater", "item", "system", *extra)]
    return sorted(
        (*(each.names[each.codes[n]] for each in labels), ratings.value[n]) for n in range(len(ratings))
    )


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "w1,1,human,3\nw1,1,bot,1.5\nw2,1,human,-2\n",
        "Results\n\nRating;Model;Item ID;Worker ID\n03;human;1;w1\n1,5;bot;1;w1\n;;;\n−2,0;Human ;1;w2\n",
        "HITId,WorkerId,AssignmentStatus,Input.system,Answer.rating\n"
        "1,w1,Approved,human,3\n1,w1,Submitted,bot,1.5\n1,w2,Approved,human,-2\n1,w3,Rejected,bot,3\n",
        "HITId,WorkerId,Answer.human,Answer.bot,Answer.comment\n1,w1,3,1.5,fun\n1,w2,-2,,\n",
        "HITId,WorkerId,Input.item,Input.system_1,Input.system_11,Answer.rating_1,Answer.rating_11\n"
        "h1,w1,1,bot,human,1.5,3\nh2,w2,1,human,bot,-2,\n",
    ],
    ids=["clean", "European", "MTurk", "MTurk by system", "MTurk shuffled"],
)
def test_ratings_read_the_same_however_they_are_laid_out(read, text):
    assert rows(read(text)) == sorted(EXPECTED)


def test_a_name_is_one_name_however_its_accents_were_typed(read):
    assert read(HEADER + "w1,1,caf\u00e9,1\nw2,1,cafe\u0301,2\n").ratings.system.names == ["café"]


def test_flags_name_other_columns(read):
    lines = '{"who": "w1", "task": 1, "label": 3, "score": 9}\n{"who": "w2", "task": 1, "label": null}'
    found = read(lines, "r.jsonl", rater="who", item="task", rating="label")
    assert (rows(found, "task"), found.missing) == ([("w1", "1", "all", "", 3)], 1)


def test_an_mturk_row_that_names_its_system_has_answers_for_criteria(read):
    found = read("HITId,WorkerId,Input.system,Answer.fluent,Answer.fun\n1,w1,bot,3,1\n")
    assert rows(found, "criterion") == [("w1", "1", "bot", "fluent", 3), ("w1", "1", "bot", "fun", 1)]


def test_answers_can_be_chosen(read):
    batch = "HITId,WorkerId,Answer.ours,Answer.age\n1,w1,3,31\n"
    assert rows(read(batch, answers=["Ours"])) == [("w1", "1", "ours", 3)]
    with pytest.raises(InputError, match="--answer one of"):
        read(batch, answers=["theirs"])


def test_empty_ratings_are_counted_and_repeats_averaged(read):
    found = read(HEADER + "w1,1,a,\nw1,2,a,NA\nw1,3,a,1\nw1,3,a,2\n", missing=["na"])
    assert (rows(found), found.missing, found.repeated) == ([("w1", "3", "a", 1.5)], 2, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "w1,1,a,2\n\nw1,2,a,good\n", 'row 4: the rating "good" is not a number'),
        *(
            (HEADER + f"w1,1,a,{text}\n", "row 2: the rating .* is not a number")
            for text in ("nan", "inf", "1e999", "1_0")
        ),
        (HEADER + 'w1,1,a,"1,234"\n', "row 2.*decimal or thousands"),
        (HEADER + ",1,a,2\n", "row 2: the rater is empty"),
        (HEADER + "w1,1,,2\n", "row 2: the system is empty"),
        (HEADER, "holds no ratings"),
        (HEADER + "w1,1,a,\n", "holds no ratings"),
        ("rater,item,label\nw1,1,2\n", 'no column "rating".*--rating'),
        ("a,b,c\n1,2,3\n", "no header row.*'a', 'b'.*--rater"),
        ("HITId,WorkerId,Answer.a\n1,w1,3\n1,w2,3\n1,w3,x\n", 'row 4: the rating "x"'),
    ],
)
def test_a_fault_is_reported_with_its_row(read, text, message):
    with pytest.raises(InputError, match=rf"r\.csv.*{message}"):
        read(text)


@pytest.mark.parametrize(
    ("heading", "counted", "not_counted"),
    [
        ("surplus", "False", "True"),
        ("Status", "IP Address", "Survey Preview"),
        ("DistributionChannel", "anonymous", "preview"),
    ],
)
def test_rows_that_their_own_tool_does_not_count_are_left_out(tmp_path, heading, counted, not_counted):
    rows = [
        f"rater,item,system,rating,{heading}",
        f"a,1,s,5,{counted}",
        f"b,1,s,4,{counted}",
        f"c,1,s,1,{not_counted}",
    ]
    (path := tmp_path / "ratings.csv").write_text("\n".join(rows))
    found = read_ratings(path, {})
    assert (found.ratings.value.tolist(), found.rejected) == ([5, 4], 1)
    assert found.columns.as_json()["read"][heading] == "status"
