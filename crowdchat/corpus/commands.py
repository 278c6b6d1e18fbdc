from dataclasses import asdict
from pathlib import Path

import click

from crowdchat.corpus.formats import EXPORT_FORMATS
from crowdchat.errors import InputError
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.terminal import counted, json_option, note, report

_FORMAT_OF_SUFFIX = {".jsonl": "jsonl", ".parquet": "parquet", ".csv": "table"}


@click.command()
@click.argument("name")
@click.option(
    "--format",
    type=click.Choice(EXPORT_FORMATS, case_sensitive=False),
    help="May be left out for a .jsonl, .parquet or .csv file.",
)
@click.option("--out", type=click.Path(path_type=Path), required=True, help="The file to write.")
@click.option(
    "--status", type=click.Choice(["complete", "unfinished", "all"]), default="complete", show_default=True
)
@click.option("--practice", is_flag=True, help="Export the chats with the practice bot, and only those.")
@json_option
def export(name: str, format: str | None, out: Path, status: str, practice: bool, as_json: bool) -> None:
    """Write a study's conversations to a file."""
    if out.suffix.lower() in (".xlsx", ".xls"):
        raise InputError(
            f"{out} names a workbook, which is not an export format; Excel opens {out.stem}.csv."
        )
    if not (format := format or _FORMAT_OF_SUFFIX.get(out.suffix.lower())):
        raise InputError(f"The format of {out} cannot be told from its name; add --format.")
    with open_home(create=False):
        from crowdchat.corpus.exporting import export_dataset
        from crowdchat.corpus.queries import find_dataset

        done = export_dataset(find_dataset(name), format, out, status=status, practice=practice)
    data = {"out": str(out), "format": format, **asdict(done)}
    report(as_json, data, f"Wrote {counted(done.conversations, 'conversation')} to {out}.")
    if done.reported:
        note(f"{done.reported:,} of them drew a report from a worker; read those before you publish.")
    if done.other_status and status == "complete":
        note(f"Left out {counted(done.other_status, 'unfinished conversation')}; see --status.")
    if done.other_origin and not practice:
        note(f"Left out {counted(done.other_origin, 'conversation')} with the practice bot; see --practice.")
