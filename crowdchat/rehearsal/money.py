"""Rehearsing recruitment and pay, as a researcher would run them, and checking the money."""

import asyncio
import csv
import time
from collections import Counter
from collections.abc import Callable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import httpx

from crowdchat.marketplaces.base import Service, Status
from crowdchat.marketplaces.emulators.server import Emulator
from crowdchat.marketplaces.link import Link
from crowdchat.money import to_major
from crowdchat.payments.models import Payout
from crowdchat.payments.queries import ledger_of, payouts_of, total, totals_by, unpaid
from crowdchat.recruiting.actions import launching
from crowdchat.recruiting.actions.paying import payments_ready
from crowdchat.recruiting.queries import submissions_in
from crowdchat.rehearsal.bots import MOST_BOTS_AT_ONCE
from crowdchat.rehearsal.client import UnexpectedAnswer
from crowdchat.rehearsal.entry_routes import EntryRoute, MarketplaceRoute
from crowdchat.rehearsal.researcher import run_command
from crowdchat.studies.models import Study
from crowdchat.studies.settings import StudySettings
from crowdchat.studies.stages import worker_stages_of

BUDGET = 100_000_000  # more than any rehearsal spends
GIVE_UP_AFTER_SECONDS = 120
_WORKER = "participation__worker__external_id"


def recruiting_overrides(written: StudySettings, marketplace: str | None) -> dict[str, Any]:
    """Bots pass no screening, are let in fast, and are not stopped by the budget."""
    name = marketplace or Link.name
    recruit = {"marketplace": name, "wave": MOST_BOTS_AT_ONCE, "wave_seconds": 0}
    return {
        "pay.budget": BUDGET if marketplace else None,
        "recruit": recruit | {name: written.recruit.named(name).for_rehearsal()},
    }


def least_base(study: Study) -> Decimal:
    """For a study that was written to recruit by link, and sets none."""
    pay, service = study.version.settings.pay, study.marketplace
    if pay.base or not isinstance(service, Service):
        return pay.base
    least = (launching.least_base(study, stage, service) for stage in worker_stages_of(study.version))
    return to_major(max(least), pay.currency)


def pay_through_the_marketplace(study: Study, route: MarketplaceRoute, emulator: Emulator) -> dict[str, int]:
    """Close the study, pay everyone, and check the money against the emulator's books."""
    run_command("study", "close", study.name)
    _wait_until(lambda: _is_quiet(study))  # the server pays, under faults to the end
    route.faults.stop()
    if not study.marketplace.reports_unsubmitted:
        for owed in run_command("worker", "compensate", study.name, "--yes")["workers"]:
            asyncio.run(_take_compensation(route, owed["worker"]))
    run_command("pay", study.name, "--yes")
    _wait_until(lambda: _is_quiet(study))
    run_command("audit", study.name)
    return check_money(study, emulator.books.received(), route) | {"payments": len(emulator.books.payments)}


def pay_from_sheets(study: Study, route: EntryRoute, sheet: Path) -> dict[str, int]:
    """A panel that pays every row that it is given, twice over: the second sheet must be empty."""
    received: Counter[str] = Counter()
    payments, pay = 0, study.version.settings.pay
    for _ in range(2):
        run_command("pay", study.name, "--sheet", str(sheet))
        with sheet.open(encoding="utf-8-sig", newline="") as file:
            for row in csv.DictReader(file):
                received[row["worker"]] += pay.minor(Decimal(row["amount"]))
                payments += 1
        run_command("pay", study.name, "--mark-paid", str(sheet), "--all")
    return check_money(study, received, route) | {"payments": payments}


def check_money(study: Study, received: Mapping[str, int], route: EntryRoute) -> dict[str, int]:
    """`received` is from the payer's books. The route knows what the bots were told that they had earned."""
    ledger = ledger_of(study)
    to_show = ledger.exclude(kind="compensation").exclude(**{f"{_WORKER}__in": route.never_shown})
    doubtful = payouts_of(study).filter(state=Payout.State.UNKNOWN)
    return balance_workers(totals_by(ledger, _WORKER), received, totals_by(unpaid(ledger), _WORKER)) | {
        "in_doubt": total(doubtful),
        "workers_misinformed": _differing(totals_by(to_show, _WORKER), route.earnings_shown),
    }


def balance_workers(
    earned: Mapping[str, int], received: Mapping[str, int], outstanding: Mapping[str, int]
) -> dict[str, int]:
    accounted = {who: received.get(who, 0) + outstanding.get(who, 0) for who in {*received, *outstanding}}
    return {
        "earned": sum(earned.values()),
        "received": sum(received.values()),
        "outstanding": sum(outstanding.values()),
        "overpaid": sum(max(0, amount - earned.get(who, 0)) for who, amount in received.items()),
        "workers_unbalanced": _differing(earned, accounted),
    }


def _differing(first: Mapping[str, int], second: Mapping[str, int]) -> int:
    return sum(first.get(who, 0) != second.get(who, 0) for who in {*first, *second})


def _is_quiet(study: Study) -> bool:
    return not (
        submissions_in(study).filter(status__in=[Status.ACTIVE, Status.SUBMITTED]).exists()
        or study.participations.filter(finished_at=None).exists()
        or payments_ready(study)
        or payouts_of(study).filter(state=Payout.State.SENT).exists()
    )


def _wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + GIVE_UP_AFTER_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise UnexpectedAnswer(f"payments were still under way after {GIVE_UP_AFTER_SECONDS} seconds")
        time.sleep(0.5)


async def _take_compensation(route: MarketplaceRoute, worker: str) -> None:
    async with httpx.AsyncClient(timeout=60, trust_env=False) as http:
        await route.take_compensation(http, worker)
