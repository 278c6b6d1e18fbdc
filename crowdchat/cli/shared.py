"""The options and the output that commands have in common."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from crowdchat.files import forcing

study_file_argument = click.argument("study_file", type=click.Path(path_type=Path))
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
force_option = click.option(
    "--force",
    is_flag=True,
    expose_value=False,
    callback=lambda context, parameter, value: context.with_resource(forcing(value)),
    help="Replace a file even if it is not this kind of output.",
)
private_urls_option = click.option(
    "--allow-private-urls", is_flag=True, help="Also fetch images from this machine and private networks."
)


def report(as_json: bool, data: Mapping[str, Any], text: str) -> None:
    click.echo(json.dumps(data) if as_json else text)
