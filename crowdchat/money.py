"""Amounts are written in major units (0.50) and kept in integer minor units (50)."""

import re
from contextlib import suppress
from decimal import ROUND_UP, Decimal, InvalidOperation
from math import ceil

from crowdchat.errors import InputError

_WITHOUT_DECIMALS = {
    *("BIF", "CLP", "DJF", "GNF", "ISK", "JPY", "KMF", "KRW"),
    *("PYG", "RWF", "UGX", "VND", "VUV", "XAF", "XOF", "XPF"),
}
_THREE_DECIMALS = {"BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND"}
_SYMBOLS = {"USD": "$", "GBP": "£", "EUR": "€"}


def decimals(currency: str) -> int:
    return 0 if currency in _WITHOUT_DECIMALS else 3 if currency in _THREE_DECIMALS else 2


def to_minor(amount: Decimal, currency: str) -> int:
    minor = amount.scaleb(decimals(currency))
    if minor != minor.to_integral_value():
        raise ValueError(f"{currency} has {decimals(currency)} decimal places")
    return int(minor)


def to_major(minor: int, currency: str) -> Decimal:
    return Decimal(minor).scaleb(-decimals(currency))


def with_fee(minor: int, rate: Decimal) -> int:
    """Marketplaces do not say how they round, so this rounds up."""
    return minor + ceil(minor * rate)


def rounded_rate(rate: Decimal) -> Decimal:
    """As a fee rate is stored."""
    return rate.quantize(Decimal("0.000001"), ROUND_UP)


def format_money(minor: int, currency: str) -> str:
    sign, amount = "-" * (minor < 0), f"{to_major(abs(minor), currency):,f}"
    return f"{sign}{_SYMBOLS[currency]}{amount}" if currency in _SYMBOLS else f"{sign}{amount} {currency}"


def read_amounts(text: str, currency: str) -> set[int]:
    """What "$1,200.50" or "1,2" can mean, in minor units. "1,200" can have two readings."""
    number = re.sub(rf"{currency}|{re.escape(_SYMBOLS.get(currency, currency))}|[\s'’]", "", text.upper())
    amounts = set()
    for point, group in ((r"\.", ","), (",", r"\.")):
        if re.fullmatch(rf"(\d{{0,12}}|[1-9]\d{{0,2}}({group}\d{{3}}){{1,3}})({point}\d{{0,20}})?", number):
            with suppress(ValueError, InvalidOperation):
                major = Decimal(re.sub(point, ".", re.sub(group, "", number)))
                amounts.add(
                    to_minor(round(major, 9), currency)
                )  # a spreadsheet's 0.6 can be 0.6000000000000001
    return amounts


def read_typed_amount(text: str, currency: str) -> int:
    """A typed amount has no thousands mark, since "1.500" could cost a thousand times too much."""
    amounts = read_amounts(text, currency) - {0}
    if len(amounts) != 1 or (re.search(r"[.,]\d{3}", text) and decimals(currency) < 3):
        example = to_major(12 * 10 ** decimals(currency), currency)
        raise InputError(f'"{text[:40]}" is not an amount of {currency} above zero; write it like {example}.')
    return amounts.pop()
