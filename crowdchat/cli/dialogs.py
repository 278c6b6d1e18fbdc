from pathlib import Path

import click
from django.db.models import Q

from crowdchat.cli.shared import json_option, report
from crowdchat.corpus.dialogs.building import build_options
from crowdchat.corpus.dialogs.importing import import_dense, import_ranks
from crowdchat.corpus.formats import DENSE
from crowdchat.corpus.forms import MAX_OPTIONS
from crowdchat.corpus.models import Dataset
from crowdchat.corpus.queries import find_dataset
from crowdchat.corpus.text import storable
from crowdchat.errors import InputError
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.terminal import counted, note

TOO_FEW_ANSWERS = (
    "There are too few different answers to give {} all their options; more dialogs will mend that."
)


@click.command()
@click.argument("name")
@click.option("--count", type=click.IntRange(2, MAX_OPTIONS), help="Options for a round.  [default: 100]")
@click.option("--seed", type=click.IntRange(0, 2**32), help="[default: 0]")
@click.option("--again", is_flag=True, help="Draw afresh all that were neither imported nor judged.")
@json_option
def options(name: str, count: int | None, seed: int | None, again: bool, as_json: bool) -> None:
    """Draw answer options for the Visual Dialog rounds that have none."""
    with open_home(create=False):
        if not (dataset := find_dataset(name)).usable_dialogs().exists():
            raise InputError(
                f'"{name}" holds no complete Visual Dialog conversation; collect or import some.'
            )
        built = build_options(dataset, count, seed, again=again)
    nothing = (
        "No round is due options, and chats with models get none; "
        "--again draws afresh those that were neither imported nor judged."
    )
    text = f"Drew options for {counted(built.rounds, 'round')}." if built.rounds else nothing
    report(as_json, {"name": name, "rounds": built.rounds, "short_rounds": built.short}, text)
    if built.short:
        note(TOO_FEW_ANSWERS.format(counted(built.short, "round")))


def import_rounds(name: str, file: Path, format: str, system: str, as_json: bool) -> None:
    """What `import` does with dense annotations and ranks."""
    with open_home():
        if not Dataset.objects.filter(Q(name=name) | Q(studies__name=name)).exists():
            raise InputError(f'{file} adds to dialogs, and "{name}" has none; import their file first.')
        dataset, system = find_dataset(name), storable(system or file.stem)[:128]
        rounds, changed = (
            import_dense(dataset, file) if format == DENSE else import_ranks(dataset, file, system)
        )
    what = "relevance scores" if format == DENSE else f'the ranks of "{system}"'
    data = {"name": name, "format": format, "rounds": rounds, "changed": changed}
    report(as_json, data, f'Added {what} for {counted(rounds, "round")} to "{name}".')
    if changed:
        note(f"They took the place of other values in {counted(changed, 'round')}.")
