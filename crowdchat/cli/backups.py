import os
from pathlib import Path
from typing import Any

import click

from crowdchat.cli.shared import force_option, json_option, report
from crowdchat.errors import InputError
from crowdchat.ops.restoring import restore_backup
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.db.backups import backup_name, write_backup
from crowdchat.runtime.home import Home
from crowdchat.runtime.processes.process_health import key_mark
from crowdchat.runtime.terminal import counted, progress


@click.command()
@click.argument("file", type=click.Path(), required=False)
@click.option("--out", "also_file", type=click.Path(), help="The same as FILE.")
@force_option
@json_option
def backup(file: str | None, also_file: str | None, as_json: bool) -> None:
    """Copy the database, images and models into one zip FILE, while the server runs or not.

    Given a folder, or nothing, it names the file after the time.
    """
    typed = also_file or file or "."
    out = Path(typed)
    if out.resolve().is_relative_to(Home.from_environment().media):
        raise InputError(f"{out} is among the files to be copied; choose a place outside the home.")
    with open_home(create=False) as home, progress("Files") as on_progress:
        out = out / backup_name("crowdchat") if out.is_dir() or typed.endswith(os.sep) else out
        made = write_backup(home, out, on_progress)
    found: dict[str, Any] = _summary(made) | {"out": str(out), "bytes": out.stat().st_size}
    report(
        as_json,
        found,
        f"Wrote {out}: {_contents(found)}, {found['bytes'] / 1e6:,.1f} MB.\n"
        "It holds workers' ids and opens their links, so keep it private, and on another machine.",
    )


@click.command()
@click.argument("file", type=click.Path(path_type=Path, exists=True, dir_okay=False))
@json_option
def restore(file: Path, as_json: bool) -> None:
    """Bring a backup into an empty home, or into the empty database of DATABASE_URL."""
    with open_home(migrate=False) as home, progress("Files") as on_progress:
        made = restore_backup(home, file, on_progress)
        is_key_ours = made["has_key"] and not os.environ.get("CROWDCHAT_SECRET_KEY")
        links_work = is_key_ours or made["key_mark"] == key_mark()
    found = _summary(made) | {"held": made["held"], "links_work": links_work}
    lines = [f"Restored {_contents(found)}, as of {made['made_at'][:16].replace('T', ' ')} UTC."]
    if not links_work:
        remedy = (
            "unset CROWDCHAT_SECRET_KEY" if made["has_key"] else "set CROWDCHAT_SECRET_KEY as it was then"
        )
        lines.append(f"Workers' personal links will not open until you {remedy}.")
    if made["held"]:
        lines.append(
            "Payments are on hold, so that none made since is repeated. Each of these says how to go on:"
        )
        lines += [f"  crowdchat pay {name}" for name in made["held"]]
    report(as_json, found, "\n".join(lines))


def _summary(manifest: dict[str, Any]) -> dict[str, Any]:
    rows = sum(table["rows"] for table in manifest["tables"].values())
    return {"made_at": manifest["made_at"], "rows": rows, "files": manifest["files"]}


def _contents(summary: dict[str, Any]) -> str:
    return f"{counted(summary['rows'], 'row')} and {counted(summary['files'], 'file')}"
