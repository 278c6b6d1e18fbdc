import uuid
from datetime import date, timedelta
from pathlib import Path

import pytest

from crowdchat.cli.datasets import THREAD_FILTERS
from crowdchat.corpus.dates import read_dates
from crowdchat.corpus.formats.records import Record
from crowdchat.corpus.models import Turn
from crowdchat.corpus.threads import ThreadFilter
from crowdchat.errors import InputError
from tests.support.processes import refusal, run_json
from tests.support.world import write_files

PHOTO = "https://photos.example/a.jpg"


def thread(*turns, **fields):
    return Record.model_validate({"image": PHOTO, "turns": list(turns), **fields})


@pytest.mark.parametrize(
    ("turns", "failed"),
    [
        (["x" * 80, "Where is that"], []),
        (["We're #1 in C#", "Really?"], []),
        (["Look", "Nice one."], ["question"]),
        (["Look"], ["question"]),
        (["Look", "Why?", "x" * 81], ["length"]),
        (["My #dog is here", "Why?"], ["hashtag"]),
        (["Look", "Is that #Paris?"], ["hashtag"]),
        (["Look", "Like https://t.co/abc ?"], ["url"]),
        (["Buy at www.shop.example", "Why?"], ["url"]),
        (["See https://t.co/shop https://t.co/photo", "Why?"], ["url"]),
        (["See https://t.co/shop pic.twitter.com/abc", "Why?"], ["url"]),
        (["A #big " + "x" * 80, "Wow."], ["question", "length", "hashtag"]),
    ],
)
def test_a_thread_is_counted_under_each_filter_that_it_fails(turns, failed):
    sieve = ThreadFilter([name for name in THREAD_FILTERS if name != "authors"], 80, 30)
    assert len(list(sieve.apply([thread(*turns)]))) == (not failed)
    assert (list(sieve.failed), sieve.dropped) == (failed, bool(failed))


@pytest.mark.parametrize("link", [PHOTO, "https://t.co/abc", "pic.twitter.com/abc"])
def test_threads_are_tidied_before_they_are_measured(link):
    given = thread(f"Fish &amp; chips #yum #tea {link}", "@ann @bob_2 Where, R&notes?", "@cy")
    [kept] = ThreadFilter(["length", "hashtag", "url"], 16, 30).apply([given])
    assert [turn.text for turn in kept.turns] == ["Fish & chips", "Where, R&notes?"]


@pytest.mark.parametrize(("days_apart", "kept"), [(None, 3), (46, 3), (47, 0)])
def test_an_author_is_active_with_enough_exchanges_within_three_months(days_apart, kept):
    dates = [str(date(2015, 5, 1) + timedelta(n * days_apart)) if days_apart else "" for n in range(3)]
    threads = [
        thread({"speaker": "@Ａnn", "text": "Look"}, {"speaker": "bob", "text": "Why?"}, date=day)
        for day in dates
    ]
    threads.append(thread("Look", "Why?", authors=["ann", "once"], date=dates[0]))
    sieve = ThreadFilter(["authors"], 80, 3)
    assert sieve.find_active_authors(Path("t"), threads)
    assert len(list(sieve.apply(threads))) == kept


@pytest.mark.parametrize(
    "column",
    [
        ["2015-05-02"],
        ["Sat May 02 20:19:24 +0000 2015"],
        ["1430560800"],
        ["1430560800000"],
        ["2 May 2015"],
        ["42126.5"],
        ["02.05.2015", "13.05.2015"],
        ["5/2/15 10:00", "5/13/15 10:00"],
        ["2015-05-02", "13/05/2015"],
    ],
)
def test_dates_are_read_however_they_are_spelt(column):
    assert read_dates(Path("t"), column)[column[0]].date() == date(2015, 5, 2)


@pytest.mark.parametrize(
    ("column", "why"), [(["02/05/2015"], "unclear"), (["yesterday"], "not a date"), (["5"], "not a date")]
)
def test_a_date_that_cannot_be_told_is_refused(column, why):
    with pytest.raises(InputError, match=why):
        read_dates(Path("t"), column)


def test_the_command_counts_each_filter_and_stores_no_authors_name(database, tmp_path):
    rows = ["Look,Why?,ann,bob"] * 2 + ["Look,Wow.,ann,bob", "A #b c,Why?,ann,cy"]
    text = "Image,Context,Question,Context author,Question author\n" + "".join(
        f"a.jpg,{row}\n" for row in rows
    )
    write_files(tmp_path, {"t.csv": text, "plain.csv": "image,question\na.jpg,Why?"})
    name = uuid.uuid4().hex
    found = run_json("import", name, "t.csv", "--filter", "all", "--min-exchanges", 3, cwd=tmp_path)
    assert found["filters"] == {"question": 1, "length": 0, "hashtag": 1, "url": 0, "authors": 1}
    assert (found["rows"], found["filtered_out"], found["added"]) == (4, 2, 2)
    assert set(Turn.objects.filter(conversation__dataset__name=name).values_list("speaker", flat=True)) == {
        "A",
        "B",
    }
    assert "names no authors" in refusal("import", name, "plain.csv", "--filter", "authors", cwd=tmp_path)
