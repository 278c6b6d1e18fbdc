import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from crowdchat.errors import InputError
from crowdchat.marketplaces.errors import MarketplaceError
from crowdchat.payments.money import decimals, format_money, read_amounts, to_major
from crowdchat.runtime.bootstrap import open_home
from crowdchat.studies.commands import named_study

if TYPE_CHECKING:
    from crowdchat.studies.models import Study

yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


@contextmanager
def opened_study(name: str) -> Iterator["Study"]:
    with open_home(create=False), explained():
        yield named_study(name)


@contextmanager
def explained(before: str = "", after: str = "") -> Iterator[None]:
    try:
        yield
    except MarketplaceError as error:
        raise InputError(" ".join(filter(None, [before, f"{error}.", after]))) from error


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


def show(minor: int, study: "Study") -> str:
    return format_money(minor, study.version.settings.pay.currency)


def read_amount(text: str, study: "Study") -> int:
    """A typed amount has no thousands mark, since "1.500" could cost a thousand times too much."""
    currency = study.version.settings.pay.currency
    amounts = read_amounts(text, currency) - {0}
    if len(amounts) != 1 or (re.search(r"[.,]\d{3}", text) and decimals(currency) < 3):
        example = to_major(12 * 10 ** decimals(currency), currency)
        raise InputError(f'"{text[:40]}" is not an amount of {currency} above zero; write it like {example}.')
    return amounts.pop()
