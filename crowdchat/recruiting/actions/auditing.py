"""Comparing the ledger with the marketplace's own records, worker by worker."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from crowdchat.marketplaces.base import Status
from crowdchat.marketplaces.errors import Refused
from crowdchat.payments.models import Payout
from crowdchat.payments.queries import ledger_of, money_in, payouts_of, totals_by
from crowdchat.recruiting.actions.bonuses import open_bonuses
from crowdchat.recruiting.actions.paying import refresh
from crowdchat.recruiting.lock import holding
from crowdchat.recruiting.queries import recruitment_of, submissions_in
from crowdchat.studies.models import Study

_WORKER = "participation__worker__external_id"


def audit_study(
    study: Study, on_progress: Callable[[int, int], None] = lambda done, total: None
) -> dict[str, Any]:
    found: dict[str, Any] = {"received": None, "workers": None, "differences": _unbalanced_payouts(study)}
    if recruitment_of(study):
        with holding(study.pk) as recruitment:
            refresh(recruitment)
        # The lock is not held while reading, so a study goes on. Whoever differs is read again under it.
        everyone = set(
            submissions_in(study).filter(is_reported=True).values_list("worker_external_id", flat=True)
        )
        received, _ = _received(study, everyone, on_progress)
        paid = _paid(study)
        with holding(study.pk) as recruitment:
            unsure = {worker for worker in everyone | set(paid) if received[worker] != paid[worker]}
            if unsure:
                refresh(recruitment)
            again, unread = _received(study, unsure, lambda done, total: None)
            paid_now, under_way = (
                _paid(study),
                totals_by(open_bonuses(study).exclude(first_tried_at=None), _WORKER),
            )
        for worker in sorted(unsure):
            received[worker] = again[worker]
            if worker in unread or again[worker] - paid_now[worker] not in (0, under_way.get(worker)):
                problem = unread.get(worker) or _explain(again[worker] - paid_now[worker])
                found["differences"].append(
                    {
                        "worker": worker,
                        "paid": paid_now[worker],
                        "received": again[worker],
                        "problem": problem,
                    }
                )
        found |= {"received": received.total(), "workers": len(everyone)}
    by_hand = payouts_of(study).filter(kind=Payout.Kind.BY_HAND, state=Payout.State.PAID)
    return asdict(money_in(study)) | found | {"paid_by_hand": sum(totals_by(by_hand, "kind").values())}


def _received(
    study: Study, workers: set[str], on_progress: Callable[[int, int], None]
) -> tuple[Counter[str], dict[str, str]]:
    received: Counter[str] = Counter()
    unread = {}
    theirs = submissions_in(study).filter(is_reported=True, worker_external_id__in=workers)
    submissions = list(theirs.select_related("listing__recruitment__study"))
    service = submissions[0].listing.recruitment.service if submissions else None
    for done, each in enumerate(submissions, 1):
        received[each.worker_external_id] += each.listing.offer.reward * (each.status == Status.APPROVED)
        try:
            for bonus in service.bonuses(each.assignment_id) if service else ():
                received[bonus.worker] += bonus.amount
        except Refused as refusal:
            unread[each.worker_external_id] = f"Their bonuses cannot be read. {refusal}"
        on_progress(done, len(submissions))
    return received, unread


def _paid(study: Study) -> Counter[str]:
    return Counter(
        totals_by(
            payouts_of(study).filter(state=Payout.State.PAID).exclude(kind=Payout.Kind.BY_HAND), _WORKER
        )
    )


def _explain(surplus: int) -> str:
    if surplus > 0:
        return "The marketplace paid more than the ledger says; was something paid on its site?"
    return "The ledger says that more was paid than the marketplace shows"


def _unbalanced_payouts(study: Study) -> list[dict[str, Any]]:
    covered = totals_by(ledger_of(study).exclude(line=None), "line__payout")
    return [
        {
            "worker": worker,
            "paid": amount,
            "received": None,
            "problem": f"Payout {reference} is not the sum of its entries",
        }
        for key, reference, amount, worker in payouts_of(study).values_list(
            "pk", "reference", "amount", _WORKER
        )
        if covered.get(key) != amount
    ]
