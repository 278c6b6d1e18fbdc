import shlex
import threading
from contextlib import suppress

import click

from crowdchat.cli.shared import port_option
from crowdchat.errors import InputError, explaining_os_errors
from crowdchat.marketplaces.emulators.faults import USUAL_RATES, Faults
from crowdchat.marketplaces.registry import SERVICES
from crowdchat.runtime.terminal import note

CURRENCIES = sorted({currency for each in SERVICES.values() for currency in each.currencies}, reverse=True)


@click.command()
@click.argument("marketplace", type=click.Choice(list(SERVICES), case_sensitive=False))
@port_option(8100)
@click.option(
    "--balance", type=click.IntRange(0), default=10_000, show_default=True, help="In whole pounds or dollars."
)
@click.option(
    "--currency", type=click.Choice(CURRENCIES, case_sensitive=False), default="USD", show_default=True
)
@click.option("--faults", is_flag=True, help="Throttle, fail and lose some calls.")
@click.option("--seed", type=int, default=0, show_default=True)
def emulate(marketplace: str, port: int, balance: int, currency: str, faults: bool, seed: int) -> None:
    """Run a local stand-in for a marketplace, to try a launch by hand. It forgets all when stopped."""
    service = SERVICES[marketplace]
    if currency not in (service.currencies or CURRENCIES):
        raise InputError(f"{marketplace} cannot pay {currency}; leave --currency out.")
    with explaining_os_errors(f"Cannot listen on port {port}", "choose another with --port"):
        emulator = service.emulator(100 * balance, currency, port)
    emulator.books.secret = "emulated-credential"  # so that a restart needs no new variables
    emulator.faults = Faults(seed, USUAL_RATES if faults else {})
    with suppress(KeyboardInterrupt), emulator:
        note("Set these for `crowdchat serve` and for every command:")
        for name, value in emulator.environment.items():
            click.echo(f"export {name}={shlex.quote(value)}")
        if keys := " and ".join(f'{key} = "{value}"' for key, value in service.emulated_settings.items()):
            note(f"Under [recruit.{marketplace}], set {keys}.")
        note(f"Workers: {emulator.books.worker_site}/\nCtrl-C stops it.")
        threading.Event().wait()
