from pathlib import Path

import click

from crowdchat.cli.shared import PATH, json_option, report
from crowdchat.corpus.images.catalogue import MOST_OBJECTS, write_feedback, write_objects
from crowdchat.errors import InputError, explaining_os_errors
from crowdchat.runtime.terminal import counted, progress


@click.command()
@click.argument("folder", type=PATH)
@click.option("--count", type=click.IntRange(2), default=5000, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@json_option
def catalogue(folder: Path, count: int, seed: int, as_json: bool) -> None:
    """Draw objects with seven attributes, and relative captions for them, to try image search on."""
    if count > MOST_OBJECTS:
        raise InputError(f"There are only {MOST_OBJECTS:,} different objects; lower --count.")
    images, captions = folder / "images", folder / "relative.json"
    with explaining_os_errors(f"{folder} cannot be written to", "choose another"):
        if images.exists() or captions.exists():
            raise InputError(f"{folder} holds images or captions already; choose another folder.")
        with progress("Objects") as update:
            pairs = write_feedback(captions, write_objects(images, count, seed, update), seed)
    report(
        as_json,
        {"images": str(images), "captions": str(captions), "objects": count, "pairs": pairs},
        f"Drew {counted(count, 'object')}, and wrote captions for {counted(pairs, 'pair')}.\n"
        f"Next: crowdchat import objects {images} && crowdchat import objects {captions}",
    )
