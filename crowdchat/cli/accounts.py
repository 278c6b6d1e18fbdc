import click

from crowdchat.cli.shared import json_option, report
from crowdchat.console.accounts import (
    add_account,
    create_first_account,
    find_account,
    remove_account,
    reset_account,
)
from crowdchat.runtime.bootstrap import open_home


@click.group()
def account() -> None:
    """Add, reset and remove the console's accounts."""


@account.command()
@click.argument("name")
@click.option("--read-only", is_flag=True, help="It can look and download, and change nothing.")
@json_option
def add(name: str, read_only: bool, as_json: bool) -> None:
    """Add a manager's account, or a read-only one, and print its password."""
    with open_home() as home:
        if read_only:  # or nobody could manage
            create_first_account(home)
        _report_password(as_json, name, add_account(name, is_manager=not read_only))


@account.command()
@click.argument("name")
@json_option
def reset(name: str, as_json: bool) -> None:
    """Give an account a new password, and lift its lock-out."""
    with open_home(create=False):
        _report_password(as_json, name, reset_account(find_account(name)))


@account.command()
@click.argument("name")
@json_option
def remove(name: str, as_json: bool) -> None:
    """Remove an account. What it did stays in the log."""
    with open_home(create=False):
        remove_account(find_account(name))
    report(as_json, {"account": name}, f'Removed "{name}".')


def _report_password(as_json: bool, name: str, password: str) -> None:
    report(as_json, {"account": name, "password": password}, f'The password of "{name}" is {password}')
