from collections.abc import Iterator
from contextlib import contextmanager

import click

from crowdchat.cli.study_status import named_study
from crowdchat.errors import InputError
from crowdchat.marketplaces.errors import explained
from crowdchat.money import read_typed_amount
from crowdchat.runtime.bootstrap import open_home
from crowdchat.studies.models import Study

yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


@contextmanager
def opened_study(name: str) -> Iterator[Study]:
    with open_home(create=False), explained():
        yield named_study(name)


def confirm(question: str, *, yes: bool) -> None:
    try:
        is_agreed = yes or click.confirm(question, err=True)
    except click.Abort:
        click.echo(err=True)
        raise InputError(
            "Nothing was done, since there was no answer; add --yes to go ahead unasked."
        ) from None
    if not is_agreed:
        raise InputError("Nothing was done.")


def read_amount(text: str, study: Study) -> int:
    return read_typed_amount(text, study.version.settings.pay.currency)
