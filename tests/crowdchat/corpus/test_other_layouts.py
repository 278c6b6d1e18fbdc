"""Conversations in other people's layouts. The samples are model-written."""

import json
import uuid

import pytest

from crowdchat.corpus.dialogs.files import read_ranks
from crowdchat.corpus.formats import jsonl, table
from crowdchat.corpus.formats.guessing import guess_format
from crowdchat.corpus.formats.registry import read_any
from crowdchat.corpus.importing import import_conversations
from crowdchat.corpus.queries import find_dataset
from crowdchat.corpus.tables.columns import ColumnMap
from crowdchat.errors import InputError
from tests.support.processes import refusal, run, run_json
from tests.support.world import picture, write_files

ASKED, ANSWERED = "What colour is the wall?", "It is teal."
EXCHANGE = [("p1.png", [(2, ASKED), (3, ANSWERED)])]
THREAD = {
    "image": "p1.png",
    "context": "I painted my wall.",
    "question": "Was it hard?",
    "response": "Not very.",
}
THREE_TURNS = [("p1.png", list(enumerate(list(THREAD.values())[1:], 1)))]
QUESTIONS = ["Whose dog is that?", "How old is it?", "Does it bite?"]


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.json", mapping=None):
        mapping = mapping or ColumnMap()
        text = content if isinstance(content, str) else json.dumps(content)
        path = write_files(tmp_path, {name: text}) / name
        records = list(read_any(path, mapping))
        mapping.check_named(path)
        return records

    return read


def said(records):
    return [(each.source, [(turn.number, turn.text) for turn in each.turns]) for each in records]


def chat(*contents, roles=("user", "assistant")):
    return [{"role": role, "content": content} for role, content in zip(roles, contents, strict=True)]


@pytest.mark.parametrize("name", ["t.json", "t.jsonl", "t.txt"])
@pytest.mark.parametrize(
    "text",
    [
        json.dumps([THREAD] * 2),
        json.dumps([THREAD] * 2, indent=2),
        json.dumps({"data": [THREAD] * 2, "version": 1}),
        f"{json.dumps(THREAD)}\r\n" * 2,
        json.dumps(THREAD, indent=2) * 2,
    ],
    ids=["array", "pretty", "wrapped", "lines", "pretty lines"],
)
def test_json_is_read_by_its_content_and_not_its_name(read, name, text):
    assert said(read(text, name)) == THREE_TURNS * 2


@pytest.mark.parametrize(
    "row",
    [
        {
            "image": "p1.png",
            "conversations": [
                {"from": "human", "value": f"<image>\n{ASKED}"},
                {"from": "gpt", "value": ANSWERED},
            ],
        },
        {"images": ["p1.png"], "messages": chat(f"<image>{ASKED}", ANSWERED)},
        {"file_name": "p1.png", "messages": chat(f"{ASKED}\n<image>", ANSWERED)},
        {"img": "p1.png", "turns": chat("Be brief.", ASKED, ANSWERED, roles=("system", "user", "assistant"))},
        {"messages": chat(f"Picture 1: <img>p1.png</img>\n{ASKED}", ANSWERED)},
        {
            "messages": chat(
                [{"type": "text", "text": ASKED}, {"type": "image_url", "image_url": {"url": "p1.png"}}],
                [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": ANSWERED}],
            )
        },
        {
            "images": [{"path": "p1.png", "bytes": None}],
            "messages": chat(
                [{"type": "image", "text": None, "index": 0}, {"type": "text", "text": ASKED}], ANSWERED
            ),
        },
        {"messages": chat([{"image": "p1.png"}], ASKED, ANSWERED, roles=("user", "user", "assistant"))},
        {"image_name": "p1.png", "dialog": [{"question": ASKED, "answer": ANSWERED}]},
        {"image_name": "p1.png", "question": ASKED, "answer": ANSWERED},
    ],
    ids=range(10),
)
def test_a_users_message_is_the_question_and_the_reply_its_response(read, row):
    assert said(read([row])) == said(read(row, "t.jsonl")) == EXCHANGE


def test_an_assistant_may_speak_of_the_image_tag(tmp_path):
    said = [
        {"from": "human", "value": "<image>\nWhat is it?"},
        {"from": "gpt", "value": "SVG has an <image> tag."},
    ]
    (path := tmp_path / "chats.jsonl").write_text(json.dumps({"image": "p1.png", "conversations": said}))
    [record] = jsonl.read(path)
    assert [turn.text for turn in record.turns] == ["What is it?", "SVG has an <image> tag."]


def test_a_remark_before_the_question_is_its_context(read):
    _, *texts = THREAD.values()
    rows = [
        {"messages": chat(*texts, roles=("user", "user", "assistant"))},
        {"messages": chat(*texts, roles=("assistant", "user", "assistant"))},
        {"context": texts[0], "messages": chat(*texts[1:])},
        {"dialog": texts},
    ]
    assert said(read([{"image": "p1.png"} | row for row in rows])) == THREE_TURNS * 4
    assert said(read(f'image,messages\np1.png,"{chat(ASKED, ANSWERED)}"', "t.csv")) == EXCHANGE


def test_photochat_and_image_chat(read):
    dialogue = [
        {"user_id": 0, "message": "I painted my wall.", "share_photo": False},
        {"user_id": 0, "message": "", "share_photo": True},
        {"user_id": 1, "message": "Was it hard?", "share_photo": False},
    ]
    [found] = read([{"dialogue_id": 1, "photo_url": "https://example.org/p1.jpg", "dialogue": dialogue}])
    assert said([found]) == [("https://example.org/p1.jpg", [(1, "I painted my wall."), (2, "Was it hard?")])]
    assert (found.id, [turn.speaker for turn in found.turns]) == ("1", ["0", "1"])
    styled = [
        {"dialog": [["Cheerful", "What a bright wall!"], ["Gloomy", "It will fade."]], "image_hash": "p1"}
    ]
    assert said(read(styled)) == [("p1", [(1, "What a bright wall!"), (2, "It will fade.")])]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"image": "a.png", "dialog": [["what colour", "teal"]]}, "no layout that crowdchat knows"),
        ({"images": ["a.png", "b.png"], "messages": chat("Which?", "This.")}, "it has 2 images"),
        ({"image": "data:image/png;base64,AAAA", "question": "Why?"}, "image is inside the file"),
        ({"photo_file": "a.png", "messages": chat("Why?", "So.")}, '--image-column "photo_file"'),
        ({"source": "a.png", "turns": ["Look"]}, '--image-column "source"'),
        ({"ref": "a", "question": "Why?"}, 'no "image".*--image-column'),
        ({"image": "a.png", "prompt": "Describe it.", "answer": "A wall."}, '--question-column "prompt"'),
        ({"image": "a.png", "text": "Why?", "answer": "So."}, '--question-column "text"'),
        ({"image": "a.png", "question": "Why?", "gt_answer": "So."}, '--response-column "gt_answer"'),
        ({"image": "a.png", "question": ["Why?", "How?"]}, '"question" holds a list'),
        ({"image": "a.png", "question": {"text": "Why?"}}, '"question" holds a list or an object'),
    ],
    ids=range(11),
)
def test_a_row_that_could_be_misread_is_refused(read, row, message):
    with pytest.raises(InputError, match=f"row 1.*{message}"):
        read([row])


def test_options_name_the_columns(read):
    text = "pic,post,Q,A,question,status\np1.png,I painted my wall.,Was it hard?,Not very.,7,ok\n"
    mapping = ColumnMap({"image": "pic", "context": "post", "question": "q", "response": "A"})
    assert said(read(text, "t.csv", mapping)) == THREE_TURNS
    assert mapping.as_json() == {
        "read": {"pic": "image", "post": "context", "Q": "question", "A": "response"},
        "left_out": ["question", "status"],
    }
    with pytest.raises(InputError, match=r'no column "key".*--id-column'):
        read([THREAD], mapping=ColumnMap({"id": "key"}))
    row = {"image": "p1.png", "question": ASKED, "answers": ["teal", "blue"]}
    assert said(read([row], mapping=ColumnMap({"response": ""}))) == [("p1.png", [(2, ASKED)])]


@pytest.mark.parametrize(
    "cell",
    [*(mark.join(QUESTIONS) for mark in (" | ", "|||", "\n", "; ", ", ", "***", "---")), str(QUESTIONS)],
)
def test_questions_are_parted_however_they_were_joined(read, cell):
    [found] = read(f'image_id,image_url,questions\np1,https://example.org/p1.jpg,"{cell}"\n', "t.csv")
    assert [each.text for each in (*found.turns, *found.references)] == QUESTIONS


def test_a_list_of_questions_is_taken_as_it_is(read):
    [found] = read([{"image": "a.png", "questions": ["Is it a | or a ---?"]}])
    assert (found.turns[0].text, found.references) == ("Is it a | or a ---?", [])


@pytest.mark.usefixtures("database")
def test_turns_are_stored_as_written_and_other_line_ends_add_nothing(tmp_path):
    text, name = "  1. one\n\n     two\n", uuid.uuid4().hex
    files = {"t.jsonl": json.dumps({"image": "a.png", "turns": [text]})}
    files["t.csv"] = f'image,context\na.png,"{text}"\n'.replace("\n", "\r\n")
    write_files(tmp_path, files)
    dataset, _ = import_conversations(name, jsonl.read(tmp_path / "t.jsonl"))
    assert dataset.conversations.get().turns.get().text == text
    assert import_conversations(name, table.read(tmp_path / "t.csv"))[1].added == 0


@pytest.mark.usefixtures("database")
def test_an_image_folder_gives_its_conversations_captions_and_splits(tmp_path):
    files = {f"{name}.png": picture(name) for name in ("train/p1", "train/p2", "val/p1", "test/p3")}
    files["train/metadata.jsonl"] = json.dumps({"file_name": "p1.png", "question": ASKED, "answer": ANSWERED})
    files["val/metadata.csv"] = "file_name,question,topic\nP1.png,Whose wall is that?,home\n"
    files |= {"test/metadata.csv": "file_name,text\np3.png,A teal wall\n", "more.csv": "image,question\n"}
    done = run("import", name := uuid.uuid4().hex, write_files(tmp_path, files), "--no-fetch")
    assert "Added 2 conversations and 4 images" in done.stdout and "left out: topic." in done.stdout
    assert "Did not read more.csv" in done.stderr
    dataset = find_dataset(name)
    assert sorted(dataset.images.exclude(picture=None).values_list("source", "split", "caption")) == [
        ("test/p3.png", "test", "A teal wall"),
        ("train/p1.png", "train", ""),
        ("train/p2.png", "train", ""),
        ("val/p1.png", "validation", ""),
    ]
    assert sorted(dataset.conversations.values_list("image__source", "turns__text")) == [
        ("train/p1.png", ANSWERED),
        ("train/p1.png", ASKED),
        ("val/p1.png", "Whose wall is that?"),
    ]


@pytest.mark.usefixtures("database")
def test_the_command_names_its_option_and_lists_the_columns(tmp_path):
    row = {
        "image": "p1.png",
        "chat": chat("Be brief.", ASKED, ANSWERED, roles=("system", "user", "assistant")),
    }
    command = ("import", uuid.uuid4().hex, write_files(tmp_path, {"t.json": json.dumps([row])}) / "t.json")
    assert "--turns-column" in refusal(*command)
    done = run_json(*command, "--turns-column", "chat")
    assert done["tasks"]["response"] == {"items": 1, "references": 1}
    assert done["columns"] == {
        "read": {"image": "image", "chat": "turns", "chat.role": "speaker", "chat.content": "text"},
        "left_out": ["chat.system turns"],
    }


def test_the_other_json_layouts_may_be_json_lines(read, tmp_path):
    [dialog] = read({"img": "a.jpg", "dialog": ["a dog", "is it red? no"]}, "t.jsonl")
    assert (dialog.caption, said([dialog])) == ("a dog", [("a.jpg", [(1, "is it red"), (2, "no")])])
    lines = "".join(json.dumps({"image_id": 7, "round_id": n, "ranks": [n, 3 - n]}) + "\n" for n in (1, 2))
    path = write_files(tmp_path, {"mine.jsonl": lines}) / "mine.jsonl"
    assert guess_format(path) == "visdial-ranks"
    assert read_ranks(path, {7: [{1: 2, 2: 2}]}, "dialogs") == {(7, 1): [1, 2], (7, 2): [2, 1]}
