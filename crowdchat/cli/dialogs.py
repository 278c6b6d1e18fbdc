import click

from crowdchat.cli.shared import json_option, report
from crowdchat.corpus.dialogs.building import build_options
from crowdchat.corpus.forms import MAX_OPTIONS
from crowdchat.corpus.queries import find_dataset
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
