from dataclasses import asdict

import click

from crowdchat.cli.shared import json_option, report
from crowdchat.ops.doctor import examine
from crowdchat.ops.findings import PROBLEM
from crowdchat.runtime.terminal import counted


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Name what is wrong with this set-up, and how to mend it. Run it with the server's environment."""
    findings = list(examine())
    problems = sum(each.state == PROBLEM for each in findings)
    lines = [f"{each.state:<9}{each.subject:<13}{each.text}" for each in findings]
    report(as_json, {"ok": not problems, "findings": [*map(asdict, findings)]}, "\n".join(lines))
    if problems:
        raise click.ClickException(f"Found {counted(problems, 'problem')}.")
