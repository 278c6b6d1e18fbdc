from collections.abc import Callable
from typing import Any

import click

from crowdchat.runtime.processes.site import open_site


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
    with open_site(host, port, public_url, web_processes) as (home, supervisor):
        from crowdchat.cli.site import run_site  # noqa: PLC0415 (Django is set up only now)

        run_site(home, supervisor)
