"""The layout of the VQG files: an image a row, with its questions joined by ---."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from crowdchat.corpus.formats.published import join_texts, read_id, split_in_name, split_texts, write_rows
from crowdchat.corpus.formats.records import Record, to_record
from crowdchat.corpus.formats.table import undo_defusing
from crowdchat.corpus.questions import is_question
from crowdchat.corpus.tables import Columns, read_table_file
from crowdchat.errors import InputError

SEPARATOR = "---"
COLUMNS = Columns(
    {
        "id": ["image id", "id"],
        "url": ["image url", "url", "image"],
        "questions": ["questions"],
        "split": ["split", "vqg split"],
    },
    one_of=["questions"],
    without_header='add one, with "image_id", "image_url" and "questions"',
    list_separator=SEPARATOR,
)


def read(path: Path) -> Iterator[Record]:
    """A row is one conversation: a question as turn 2, and the others as its references."""
    for row in read_table_file(path, COLUMNS):
        id, url = read_id(row["id"]), undo_defusing(row["url"])
        if not (id or url):
            raise InputError(f'{path}, row {row.number}: it has no "image_id" or "image_url"; add one.')
        others = split_texts(row["questions"], SEPARATOR)
        # A statement as turn 2 would leave the image's real questions out of the task.
        place = next((place for place, text in enumerate(others) if is_question(text)), 0)
        turns = [{"number": 2, "text": others.pop(place)}] if others else []
        fields = {
            "id": id,
            "image": url or id,
            "image_id": id,
            "split": row["split"] or split_in_name(path),
            "turns": turns,
            "references": [{"task": "question", "text": text} for text in others],
        }
        yield to_record(path, row.number, fields)


def write(records: Iterable[Mapping[str, Any]], file: IO[bytes], longest: int) -> None:
    images: dict[str, tuple[str, list[str]]] = {}
    for record in records:
        _, questions = images.setdefault(record["image_source"], (record["id"], []))
        questions += [turn["text"] for turn in record["turns"] if turn["number"] == 2]
        questions += [each["text"] for each in record["references"] if each["task"] == "question"]
    rows = ([id, source, join_texts(texts, SEPARATOR)] for source, (id, texts) in images.items() if texts)
    write_rows(file, ["image_id", "image_url", "questions"], rows)
