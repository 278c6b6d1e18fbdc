from dataclasses import asdict
from pathlib import Path

import click

from crowdchat.corpus.formats import EXPORT_FORMATS
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.terminal import counted, json_option, note, report

_FORMAT_OF_SUFFIX = {".parquet": "parquet", ".csv": "table"}


@click.command()
@click.argument("name")
@click.option(
    "--format",
    type=click.Choice(EXPORT_FORMATS, case_sensitive=False),
    help="Default: parquet for .parquet, table for .csv, otherwise jsonl.",
)
@click.option("--out", type=click.Path(path_type=Path), required=True, help="The file to write.")
@click.option(
    "--status", type=click.Choice(["complete", "unfinished", "all"]), default="complete", show_default=True
)
@click.option("--practice", is_flag=True, help="Export the chats with the practice bot, and only those.")
@json_option
def export(name: str, format: str | None, out: Path, status: str, practice: bool, as_json: bool) -> None:
    """Write a study's conversations to a file."""
    format = format or _FORMAT_OF_SUFFIX.get(out.suffix.lower(), "jsonl")
    with open_home():
        from crowdchat.corpus.exporting import export_dataset
        from crowdchat.corpus.queries import find_dataset

        done = export_dataset(find_dataset(name), format, out, status=status, practice=practice)
    data = {"out": str(out), "format": format, **asdict(done)}
    report(as_json, data, f"Wrote {counted(done.conversations, 'conversation')} to {out}.")
    if done.other_status and status == "complete":
        note(f"Left out {counted(done.other_status, 'unfinished conversation')}; see --status.")
    if done.other_origin and not practice:
        note(f"Left out {counted(done.other_origin, 'conversation')} with the practice bot; see --practice.")
