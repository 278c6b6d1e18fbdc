"""Relative captions, as Shoes and Fashion IQ have them. Plain captions, as in COCO, have no reference."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, repeat
from pathlib import Path
from typing import IO, Any

from crowdchat.corpus.dialogs.files import load_json
from crowdchat.corpus.formats import SHOES, Shape
from crowdchat.corpus.formats.published import read_id, split_in_name, write_json_list
from crowdchat.corpus.formats.records import Record, to_record
from crowdchat.corpus.forms import FEEDBACK, PAIR, model_behind
from crowdchat.corpus.tables import TABLE_SUFFIXES, Columns, Row, listed, read_table_file
from crowdchat.errors import InputError

_APART = "\x1f"  # between the entries of a JSON list; no caption holds it
COLUMNS = Columns(
    {
        "target": ["target", "image name", "target image", "image"],
        "reference": ["reference image name", "candidate", "reference", "reference image"],
        "captions": ["relative caption", "captions", "caption", "feedback", "relative captions"],
        "speakers": ["speakers", "speaker"],
        "split": ["split"],
    },
    one_of=["target", "reference", "captions"],
    without_header='add one, with "target", "reference" and "caption"',
    also=r"caption[ _]?\d",
    list_separator=_APART,
)


def read(path: Path) -> Iterator[Record]:
    if path.suffix.lower() in TABLE_SUFFIXES:
        return (_record(path, row) for row in read_table_file(path, COLUMNS))
    given = load_json(path)
    if isinstance(given, dict) and {"images", "annotations"} <= given.keys():
        return _from_coco(path, given)
    if not isinstance(given, list):
        raise InputError(
            f"{path} is no list of captions; give a file in the Shoes, Fashion IQ or COCO layout."
        )
    return (_record(path, _row(path, number, fields)) for number, fields in enumerate(given, 1) if fields)


def _row(path: Path, number: int, fields: Any) -> Row:
    if not isinstance(fields, dict):
        raise InputError(f"{path}, row {number}: it is not a JSON object; correct it.")
    row = COLUMNS.row_of(number, fields)
    for key, value in fields.items():
        entries = value if isinstance(value, list) else [value]
        if COLUMNS.locate([key]) and any(isinstance(each, dict | list | bool) for each in entries):
            raise InputError(f'{path}, row {number}: "{key[:40]}" is not text; correct it.')
        if None in entries and isinstance(value, list):
            return _row(path, number, fields | {key: [each or "" for each in value]})
    return row


def _record(path: Path, row: Row) -> Record:
    cells = [text for column, text in row.cells.items() if column.lower().startswith("caption")]
    if not cells:
        raise InputError(
            f"{path}, row {row.number}: it has no caption, only {listed(row.headings)}; add one."
        )
    target, reference = read_id(row["target"]), read_id(row["reference"])
    if _APART in target + reference or not (target or reference):
        raise InputError(
            f'{path}, row {row.number}: it must name one "target", one "candidate" or both; correct it.'
        )
    speakers = chain(row["speakers"].split(_APART), repeat(""))
    captions = zip(_APART.join(cells).split(_APART), speakers, strict=False)
    split = row["split"] or split_in_name(path)
    return to_record(
        path,
        row.number,
        {
            "protocol": PAIR,
            "image": target,
            "split": split,
            "first_shown": reference,
            "shown_images": [{"image": reference, "split": split}],
            "references": [
                {"task": FEEDBACK, "speaker": speaker, "text": text}
                for text, speaker in captions
                if text.strip()
            ],
        },
    )


def _from_coco(path: Path, given: Mapping[str, Any]) -> Iterator[Record]:
    captions = defaultdict[Any, list[dict[str, str]]](list)
    try:
        licences = {each["id"]: each["name"] for each in given.get("licenses", [])}
        for each in given["annotations"]:
            captions[each["image_id"]] += [{"task": FEEDBACK, "text": each["caption"]}] * bool(
                each["caption"].strip()
            )
        images = [
            {"image": each["file_name"], "image_licence": licences.get(each.get("license"))}
            | {"references": captions.pop(each["id"], [])}
            for each in given["images"]
        ]
    except (KeyError, TypeError, AttributeError):
        raise InputError(
            f"{path} is not in COCO's layout for captions; each image needs an id and a file_name, "
            "and each annotation an image_id and a caption."
        ) from None
    for id in captions:
        raise InputError(
            f'{path}: a caption is about the image {str(id)[:40]}, which "images" lacks; add it.'
        )
    split = split_in_name(path)
    for number, fields in enumerate(images, 1):
        yield to_record(path, number, fields | {"protocol": PAIR, "split": split})


def write(records: Iterable[Mapping[str, Any]], file: IO[bytes], shape: Shape) -> None:
    rows = (
        row
        for record in records
        for reference, lines in _pairs(record)
        for row in _rows(record, reference, lines, shape.layout)
    )
    write_json_list(file, rows)


def _pairs(record: Mapping[str, Any]) -> Iterator[tuple[str | None, list[Any]]]:
    """Each image that the target was compared with, and what was said. A search has one for each round."""
    shown = record["first_shown"]
    if record["references"]:
        yield shown, record["references"]
    for turn in record["turns"]:
        if turn["number"] % 2:
            yield shown, [turn]
        shown = turn["shown"] or shown


def _rows(record: Mapping[str, Any], reference: str | None, lines: list[Any], layout: str) -> Iterator[Any]:
    """What a row lacks is left out, as in the published files."""
    target, speakers = record["image_source"], [line["speaker"] for line in lines]
    rows: list[dict[str, Any]] = [
        {"target": target, "candidate": reference, "captions": [line["text"] for line in lines]}
        | {"speakers": speakers if any(speakers) else None}
    ]
    if layout == SHOES:
        key = "RelativeCaption" if reference else "Caption"
        rows = [
            {
                "ImageName": target,
                "ReferenceImageName": reference,
                key: line["text"],
                "Speaker": line["speaker"],
            }
            for line in lines
        ]
    models = {f"{side['role']}_model": model_behind(side["speaker"]) for side in record["speakers"]}
    return ({key: value for key, value in (row | models).items() if value} for row in rows)
