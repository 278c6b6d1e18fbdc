from collections.abc import Callable
from typing import Any

import click

from crowdchat.console.serving import open_site, run_site
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.terminal import json_option, report


def address_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in (
        click.option(
            "--public-url",
            envvar="CROWDCHAT_PUBLIC_URL",
            help="The address that workers use, when a proxy or a tunnel stands in front.",
        ),
        click.option(
            "--port",
            type=click.IntRange(0, 65535),
            default=8000,
            show_default=True,
            help="0 takes any free port.",
        ),
        click.option(
            "--host", default="127.0.0.1", show_default=True, help="0.0.0.0 lets other machines in."
        ),
    ):
        command = option(command)
    return command


@click.command()
@address_options
@click.option("--web-processes", type=click.IntRange(1, 8), default=1, show_default=True)
def serve(host: str, port: int, public_url: str | None, web_processes: int) -> None:
    """Run the site for workers, and the researcher's console."""
    with open_site(host, port, public_url) as (home, listener):
        run_site(home, listener, web_processes=web_processes)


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
        from crowdchat.console.accounts import add_account, create_first_account

        if read_only:  # or nobody could manage
            create_first_account(home)
        _report_password(as_json, name, add_account(name, is_manager=not read_only))


@account.command()
@click.argument("name")
@json_option
def reset(name: str, as_json: bool) -> None:
    """Give an account a new password, and lift its lock-out."""
    with open_home(create=False):
        from crowdchat.console.accounts import find_account, reset_account

        _report_password(as_json, name, reset_account(find_account(name)))


@account.command()
@click.argument("name")
@json_option
def remove(name: str, as_json: bool) -> None:
    """Remove an account. What it did stays in the log."""
    with open_home(create=False):
        from crowdchat.console.accounts import find_account, remove_account

        remove_account(find_account(name))
    report(as_json, {"account": name}, f'Removed "{name}".')


def _report_password(as_json: bool, name: str, password: str) -> None:
    report(as_json, {"account": name, "password": password}, f'The password of "{name}" is {password}')
