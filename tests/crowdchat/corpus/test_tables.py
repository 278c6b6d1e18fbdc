import csv
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdchat.corpus.tables import Columns, read_table
from crowdchat.errors import InputError

COLUMNS = Columns(
    {"image": ["image", "file name"], "credit": ["credit"]}, ["image"], 'add a column named "image"'
)
EXPECTED = [("a.jpg", "Zoë, 2024"), ("b.jpg", "")]
CLEAN = 'image,credit\na.jpg,"Zoë, 2024"\nb.jpg,\n'


def read(data, name="t.csv"):
    rows = read_table(name, data.encode() if isinstance(data, str) else data, COLUMNS)
    return [(row["image"], row["credit"]) for row in rows]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.strip(),
        "image;credit\na.jpg;Zoë, 2024\nb.jpg;\n",
        "image\tcredit\na.jpg\tZoë, 2024\nb.jpg\n",
        "sep=|\nimage|credit\na.jpg|Zoë, 2024\nb.jpg|\n",
        ' File_Name , CREDIT \n a.jpg , "Zoë, 2024"\nb.jpg,\n',
        "My photos, 2024\nImage\n\n" + CLEAN,
        'credit,notes,image,\n"Zoë, 2024","two\nlines",a.jpg,\n,,,\n\n,,b.jpg,,\n',
        'image,credit\na.jpg,"Zoë, 2024"\nimage,credit\nb.jpg,\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved):
    assert read(saved) == EXPECTED


def test_a_single_column():
    assert read("image\na;b.jpg\nc.jpg\n") == [("a;b.jpg", ""), ("c.jpg", "")]


def test_json_lines():
    lines = '{"Image": "a.jpg", "credit": "Zoë, 2024"}\n\n{"image": "b.jpg", "credit": null}'
    assert read(lines, "t.JSONL") == EXPECTED


def test_a_workbook_with_a_cover_sheet_and_a_title():
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["About these photos"])
    sheet = book.create_sheet()
    for row in [
        ["My photos"],
        [],
        ["Image", "Credit"],
        ["a.jpg", "Zoë, 2024"],
        [],
        ["b.jpg", None, "a note"],
    ]:
        sheet.append(row)
    book.save(saved)
    assert read(saved.getvalue(), "t.xlsx") == EXPECTED


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("t.csv", "", "no header row"),
        ("t.csv", "a.jpg,Zoë\n", 'column named "image"'),
        ("t.csv", "image,credit\na.jpg,Zoë, 2024\n", "row 2: it has more cells"),
        ("t.csv", 'image,credit\na.jpg,x\nb.jpg,"Zoë\nc.jpg,x\n', "row 3: a double quote is never closed"),
        ("t.csv", "image,credit,Credit\n", 'two columns hold "credit"'),
        ("t.jsonl", '{"image": "a"}\n[1]\n', "row 2: it is not a JSON object"),
        ("t.jsonl", "[" * 100_000, "row 1"),
        ("t.xlsx", "image\n", "not a readable xlsx"),
    ],
    ids=range(8),
)
def test_an_ambiguous_table_is_refused_with_its_cause(name, data, message):
    with pytest.raises(InputError, match=f"^{name}.*{message}"):
        read(data, name)


cell = st.text(st.characters(codec="utf-8", exclude_characters="\0\r"), max_size=12).map(str.strip)


@given(st.lists(st.tuples(cell.filter(bool), cell), max_size=5), st.sampled_from(",;\t|"))
def test_whatever_a_csv_writer_wrote_is_read_back(rows, separator):
    saved = io.StringIO()
    csv.writer(saved, delimiter=separator).writerows([("image", "credit"), *rows])
    assert read(saved.getvalue()) == rows
