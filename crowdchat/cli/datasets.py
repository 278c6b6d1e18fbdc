from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import click
from django.conf import settings
from django.db import transaction
from django.utils.module_loading import import_string

from crowdchat.cli.column_options import column_options, named_columns
from crowdchat.cli.dialogs import TOO_FEW_ANSWERS, import_rounds
from crowdchat.cli.shared import force_option, json_option, private_urls_option, report
from crowdchat.corpus.dialogs.reading import count_dialogs
from crowdchat.corpus.exporting import export_dataset
from crowdchat.corpus.formats import EXPORT_FORMATS, IMPORT_FORMATS, LAYOUTS, ROUND_FORMATS
from crowdchat.corpus.formats.guessing import guess_format
from crowdchat.corpus.formats.images import unread_tables
from crowdchat.corpus.formats.records import Record
from crowdchat.corpus.formats.release import release_holding
from crowdchat.corpus.images.download import download, open_client
from crowdchat.corpus.images.finding import NOT_FETCHED, PictureFinder
from crowdchat.corpus.images.importing import attach_pictures
from crowdchat.corpus.importing import import_conversations
from crowdchat.corpus.items import TASKS, extra_references, group_items, read_openings
from crowdchat.corpus.models import Dataset
from crowdchat.corpus.pairs import count_pairs
from crowdchat.corpus.queries import find_dataset
from crowdchat.corpus.questions import is_statement
from crowdchat.corpus.splits import split_named
from crowdchat.corpus.splitting import is_gallery, split_dataset, split_sizes
from crowdchat.corpus.tables import ColumnMap
from crowdchat.corpus.text import NAME
from crowdchat.corpus.threads import ThreadFilter
from crowdchat.errors import InputError
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.terminal import counted, note, progress

PROBLEMS_SHOWN = 10
THREAD_FILTERS = {
    "question": "turn 2 is no question",
    "length": "a turn is too long",
    "hashtag": "a hashtag stands in mid-text",
    "url": "a link leads elsewhere than the image",
    "authors": "an author has too few exchanges",
}
_COUNTS = ("added", "already_there", "references_added", "empty")
_FORMAT_OF_SUFFIX = {".jsonl": "jsonl", ".parquet": "parquet", ".csv": "table"}


def read_split(context: click.Context, option: click.Parameter, written: str | None) -> str:
    try:
        return split_named(written) if written else ""
    except ValueError as error:
        raise InputError(f"--split {error}; choose one of those.") from None


@click.command()
@click.argument("name")
@click.option(
    "--format",
    type=click.Choice([*EXPORT_FORMATS, *ROUND_FORMATS], case_sensitive=False),
    help="May be left out for a .jsonl, .parquet or .csv file.",
)
@click.option("--out", type=click.Path(path_type=Path), required=True, help="The file to write.")
@click.option(
    "--status", type=click.Choice(["complete", "unfinished", "all"]), default="complete", show_default=True
)
@click.option("--practice", is_flag=True, help="Export the chats with the practice bot, and only those.")
@click.option("--split", metavar="SPLIT", callback=read_split, help="Only train, validation or test.")
@click.option("--with-excluded", is_flag=True, help="Also those that you excluded in review.")
@click.option("--system", default="", help="For visdial-ranks: whose ranks, if there are several.")
@click.option(
    "--layout",
    type=click.Choice(LAYOUTS, case_sensitive=False),
    help="For relative. Default: shoes, unless a pair has several captions or no target.",
)
@force_option
@json_option
def export(
    name: str,
    format: str | None,
    out: Path,
    status: str,
    practice: bool,
    split: str,
    with_excluded: bool,
    system: str,
    layout: str | None,
    as_json: bool,
) -> None:
    """Write a study's or a dataset's conversations to a file."""
    if out.suffix.lower() in (".xlsx", ".xls"):
        raise InputError(
            f"{out} names a workbook, which is not an export format; Excel opens {out.stem}.csv."
        )
    if not (format := format or (layout and "relative") or _FORMAT_OF_SUFFIX.get(out.suffix.lower())):
        raise InputError(f"The format of {out} cannot be told from its name; add --format.")
    with open_home(create=False):
        done = export_dataset(
            find_dataset(name),
            format,
            out,
            status=status,
            practice=practice,
            split=split,
            with_excluded=with_excluded,
            system=system,
            layout=layout or "",
        )
    data = {"out": str(out), "format": format, **asdict(done)}
    what = (
        counted(done.conversations, "conversation") if done.rounds is None else counted(done.rounds, "round")
    )
    report(as_json, data, f"Wrote {what} to {out}.")
    if done.short_rounds:
        note(TOO_FEW_ANSWERS.format(counted(done.short_rounds, "round")))
    if done.other_form:
        note(f"Left out {counted(done.other_form, 'conversation')} of a protocol that {format} cannot hold.")
    if done.reported:
        note(f"{done.reported:,} of them drew a report from a worker; read those before you publish.")
    if done.other_status and status == "complete":
        note(f"Left out {counted(done.other_status, 'unfinished conversation')}; see --status.")
    if done.excluded:
        note(f"Left out {counted(done.excluded, 'conversation')} that you excluded; see --with-excluded.")
    if done.other_origin and not practice:
        note(f"Left out {counted(done.other_origin, 'conversation')} with the practice bot; see --practice.")


@click.command("import")
@click.argument("name")
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--format",
    type=click.Choice([*IMPORT_FORMATS, *ROUND_FORMATS], case_sensitive=False),
    help="Default: by the file's ending and header.",
)
@click.option("--images", type=click.Path(path_type=Path), help="The folder that holds the images.")
@click.option(
    "--split",
    metavar="SPLIT",
    callback=read_split,
    help="Put this file's images in train, validation or test.",
)
@click.option("--system", default="", help="For visdial-ranks: whose they are. Default: the file's name.")
@column_options(
    image="each image's path, name or URL",
    context="the remark that opens a conversation",
    question="the question",
    response="the response",
    turns="a list of turns or messages",
    id="each conversation's id",
    split="the split",
)
@click.option("--no-fetch", is_flag=True, help="Do not download images that are URLs.")
@private_urls_option
@click.option(
    "--filter",
    "filters",
    type=click.Choice(["all", *THREAD_FILTERS], case_sensitive=False),
    multiple=True,
    help="Tidy threads from social media, and drop those that fail this filter. May be repeated.",
)
@click.option(
    "--max-characters", type=click.IntRange(1), default=80, show_default=True, help="For --filter length."
)
@click.option(
    "--min-exchanges", type=click.IntRange(1), default=30, show_default=True, help="For --filter authors."
)
@json_option
def import_file(
    name: str,
    file: Path,
    format: str | None,
    images: Path | None,
    split: str,
    system: str,
    no_fetch: bool,
    allow_private_urls: bool,
    filters: tuple[str, ...],
    max_characters: int,
    min_exchanges: int,
    as_json: bool,
    **headings: str | None,
) -> None:
    """Add a file, a release or a folder of images to a dataset. A repeat adds only what is missing."""
    if not NAME.fullmatch(name):
        raise InputError(f'"{name}" cannot name a dataset; use at most 64 letters, digits, - or _.')
    if images and not images.is_dir():
        raise InputError(f"--images names {images}, which is not a folder; correct the path.")
    mapping = ColumnMap(named_columns(headings))
    format = format or guess_format(file, mapping.named)
    if format in ROUND_FORMATS:
        import_rounds(name, file, format, system, as_json)
        return
    read = partial(import_module(f"crowdchat.corpus.formats.{format}").read, file, mapping)
    if not (total := sum(1 for _ in read())):  # read through first, so that a fault creates nothing
        raise InputError(f"{file} holds no conversations; add a row for each.")
    mapping.check_named(file)
    sieve = _thread_filter(file, read(), filters, max_characters, min_exchanges)

    with open_home():
        results, remarks = {}, []
        with progress("Rows") as update, transaction.atomic():
            dataset, done = import_conversations(
                name, sieve.apply(read()), split, lambda rows: update(rows + sieve.dropped, total)
            )
            if format == "release":
                keep_results = import_string(settings.CROWDCHAT_RESULTS_IMPORTER)
                results, remarks = keep_results(dataset, file, done)
            remarks += import_string(settings.CROWDCHAT_REMOVAL_REPEATER)(dataset)
        with open_client(allow_private=allow_private_urls) as client, progress("Images") as update:
            fetch = None if no_fetch else partial(download, client)
            finder = PictureFinder(
                file if file.is_dir() else file.parent, images, fetch, release_holding(file)
            )
            wanted = [
                (image, finder.find(row))
                for image, row in done.images.by_source.values()
                if image.picture_id is None
            ]
            problems = attach_pictures(wanted, update)
        summary, description = _describe(dataset)
    without_image = sum(any(image.picture_id is None for image in row) for row in done.images.rows)
    counts = {key: getattr(done, key) for key in _COUNTS}
    counts |= {"images_added": done.images.added, "in_another_split": done.images.in_another_split}
    counts |= {"filtered_out": sieve.dropped, "filters": {each: sieve.failed[each] for each in sieve.names}}
    if sieve.names:
        failures = (f"\n  {THREAD_FILTERS[each]}: {sieve.failed[each]:,}" for each in sieve.names)
        description = (
            f"Filtered out {sieve.dropped:,} of {counted(total, 'thread')}:{''.join(failures)}\n{description}"
        )
    if results:
        description += f"\nAdded results: {', '.join(f'{table} {rows:,}' for table, rows in results.items())}"
    data = {"rows": total, **counts, "results": results, "columns": mapping.as_json()}
    data |= {"without_image": without_image, "problems": problems, **summary}
    added = counted(done.added, "pair" if format == "relative" else "conversation")
    if format == "images":
        added = f"{added} and " * bool(done.added) + counted(done.images.added, "image")
    lines = [mapping.as_text(), f'Added {added} to "{name}".', description]
    report(as_json, data, "\n".join(filter(None, lines)))
    if format == "images" and file.is_dir() and (tables := unread_tables(file)):
        more = f" or {counted(len(tables) - 1, 'other table')}" * (len(tables) > 1)
        note(f"Did not read {tables[0]}{more}; import such a file by its own name, with --images {file}.")
    problems = [problem for problem in problems if problem["reason"] != NOT_FETCHED]  # as was asked
    # Such files seldom come with their photos.
    if not images and (
        format in ("visdial", "relative") or (format == "images" and file.suffix in (".txt", ".json"))
    ):
        problems = []
    for problem in problems[:PROBLEMS_SHOWN]:
        note(f"No picture for {problem['image']}: {problem['reason']}.")
    if len(problems) > PROBLEMS_SHOWN:
        note(f"And {len(problems) - PROBLEMS_SHOWN:,} more, which --json lists.")
    for count, what in (
        (without_image, "Imported {} without a picture; importing again looks for them again."),
        (done.already_there, "Skipped {} that the dataset already held."),
        (done.empty, "Skipped {} with no text."),
        (
            done.images.in_another_split,
            "The split of {} was passed over, since the image is in another.",
        ),
    ):
        if count:
            note(what.format(counted(count, "row")))
    if done.references_added:
        note(f"Added {counted(done.references_added, 'reference')} to those that it held.")
    for remark in remarks:
        note(remark)


def _thread_filter(
    file: Path, records: Iterable[Record], asked: tuple[str, ...], max_characters: int, min_exchanges: int
) -> ThreadFilter:
    names = [name for name in THREAD_FILTERS if {name, "all"} & set(asked)]
    sieve = ThreadFilter(names, max_characters, min_exchanges)
    if "authors" in names and not sieve.find_active_authors(file, records):
        if "authors" in asked:
            raise InputError(f'{file} names no authors; add "context_author" and "question_author" columns.')
        note(f"{file} names no authors, so threads are not filtered by how active they are.")
        names.remove("authors")
    return sieve


@click.command()
@click.argument("name")
@click.option(
    "--train", type=click.FloatRange(0, 1), default=0.0, help="The share of images for training, such as 0.5."
)
@click.option("--seed", type=int, default=0, show_default=True)
@click.option(
    "--again", is_flag=True, help="Forget every split first. Models trained so far may have seen any image."
)
@json_option
def split(name: str, train: float, seed: int, again: bool, as_json: bool) -> None:
    """Split a dataset by image: 40% validation and 60% test, after any training share."""
    with open_home(create=False):
        dataset = find_dataset(name)
        if again and (
            studies := ", ".join(dataset.studies.exclude(state="closed").values_list("name", flat=True))
        ):
            note(f"Stages of {studies} that no worker has begun will follow the new splits once updated.")
        dealt = split_dataset(dataset, train, seed, again=again)
        summary, description = _describe(dataset)
    news = f"Split {counted(dealt, 'image')}." if dealt else "No image lacks a split; --again starts afresh."
    report(as_json, {"split_now": dealt, **summary}, f"{news}\n{description}")


def _describe(dataset: Dataset) -> tuple[dict[str, Any], str]:
    openings, splits = read_openings(dataset), split_sizes(dataset)
    not_a_question = sum(bool(each.question) and is_statement(each.question) for each in openings)
    tasks, dialogs, pairs = {}, count_dialogs(dataset), count_pairs(dataset)
    for task in TASKS:
        items, extra = group_items(openings, task), extra_references(dataset, task)
        references = sum(
            1 + len(extra.get(each.conversation_id, ())) for item in items.values() for each in item
        )
        tasks[task] = {"items": len(items), "references": references}
    lines = [
        f"{f'Split {split}' if split != 'none' else 'In no split'}: {counted(size['images'], 'image')}, "
        f"{counted(size['conversations'], 'conversation')}"
        for split, size in splits.items()
    ] + [
        f"{task.title()} task: {counted(size['items'], 'item')}, {counted(size['references'], 'reference')}"
        for task, size in tasks.items()
        if openings or not (dialogs["dialogs"] or is_gallery(dataset))
    ]
    if dialogs["dialogs"]:
        lines.append(
            f"Visual Dialog: {counted(dialogs['dialogs'], 'dialog')}, {counted(dialogs['rounds'], 'round')}, "
            f"{dialogs['with_options']:,} with options, {dialogs['with_relevance']:,} with relevance scores"
        )
    if pairs["captions"]:
        lines.append(
            f"Feedback task: {counted(pairs['captions'], 'caption')} for {counted(pairs['pairs'], 'pair')}; "
            f"{pairs['without_target']:,} lack a target, and {pairs['without_reference']:,} a reference image"
        )
    if not_a_question:
        lines.append(
            f"Turn 2 is a statement in {counted(not_a_question, 'conversation')}; "
            "`import --filter question` leaves those out"
        )
    summary = {"name": dataset.name, "splits": splits, "tasks": tasks, "not_a_question": not_a_question}
    return summary | {"visdial": dialogs, "relative": pairs}, "\n".join(lines)
