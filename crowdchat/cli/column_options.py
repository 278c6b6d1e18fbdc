"""The options with which a command is told what a file's columns are."""

from collections.abc import Callable, Mapping

import click

from crowdchat.cli.shared import Command


def column_options(**meanings: str) -> Callable[[Command], Command]:
    """Add an option such as --image-column for each column."""

    def add(command: Command) -> Command:
        for column, meaning in reversed(meanings.items()):
            help = f'The column that holds {meaning}; "" for none.'
            command = click.option(f"--{column}-column", metavar="HEADING", help=help)(command)
        return command

    return add


def named_columns(options: Mapping[str, str | None]) -> dict[str, str]:
    """By column, the heading that its option gave."""
    return {key.removesuffix("_column"): value for key, value in options.items() if value is not None}
