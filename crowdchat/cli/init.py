import shlex
from pathlib import Path

import click

from crowdchat.cli.shared import PATH, json_option, report
from crowdchat.runtime.terminal import note
from lobby.protocols import PROTOCOLS
from lobby.starter import write_starter


@click.command()
@click.argument("folder", metavar="DIR", type=PATH)
@click.option("--protocol", type=click.Choice(list(PROTOCOLS)), default="igc", show_default=True)
@json_option
def init(folder: Path, protocol: str, as_json: bool) -> None:
    """Write a commented study file and sample images that work unedited."""
    name = write_starter(folder, protocol)
    file = folder / "study.toml"
    if name != folder.resolve().name:
        note(f'The study is named "{name}", since a name goes into links; change it under name in {file}.')
    report(
        as_json,
        {"name": name, "study_file": str(file)},
        f"Wrote {file}. The study's images are in {folder / 'images'}.\n"
        f"Try it with bots: crowdchat rehearse {shlex.quote(str(file))} --chats 20 --out rehearsal\n"
        f"Then: crowdchat study create {shlex.quote(str(file))}",
    )
