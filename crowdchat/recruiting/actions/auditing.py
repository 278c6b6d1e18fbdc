"""Comparing the ledger with the marketplace's own records, worker by worker."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from crowdchat.marketplaces.base import Status
from crowdchat.marketplaces.errors import Refused
from crowdchat.payments.models import Payout
from crowdchat.payments.queries import ledger_of, money_in, payouts_of, total, totals_by
from crowdchat.recruiting.actions.bonuses import open_bonuses
from crowdchat.recruiting.actions.paying import refresh
from crowdchat.recruiting.lock import holding
from crowdchat.recruiting.queries import recruitment_of, submissions_in
from crowdchat.studies.models import Study
from crowdchat.studies.results import Money

_WORKER = "participation__worker__external_id"


@dataclass(frozen=True)
class Difference:
    worker: str
    paid: int  # by the ledger
    received: int | None  # by the marketplace
    problem: str


@dataclass(frozen=True)
class Audit(Money):
    paid_by_hand: int
    differences: list[Difference]
    received: int | None = None  # none without a marketplace
    workers: int | None = None
    remarks: Sequence[str] = ()


def audit_study(study: Study, on_progress: Callable[[int, int], None] = lambda done, total: None) -> Audit:
    """Check the ledger's own sums, and compare it with what the marketplace has paid each worker."""
    differences = _unbalanced_payouts(study)
    by_hand = total(payouts_of(study).filter(kind=Payout.Kind.BY_HAND, state=Payout.State.PAID))
    result = partial(Audit, paid_by_hand=by_hand, differences=differences)
    if not recruitment_of(study):
        return result(**vars(money_in(study)))
    with holding(study.pk) as recruitment:
        remarks = refresh(recruitment)
    # The lock is not held while reading, so a study goes on. Whoever differs is read again under it.
    everyone = set(
        submissions_in(study).filter(is_reported=True).values_list("worker_external_id", flat=True)
    )
    received, _ = _received(study, everyone, on_progress)
    paid = _paid(study)
    with holding(study.pk) as recruitment:
        if unsure := {worker for worker in everyone | set(paid) if received[worker] != paid[worker]}:
            refresh(recruitment)
        again, unread = _received(study, unsure, lambda done, total: None)
        paid, under_way = _paid(study), totals_by(open_bonuses(study).exclude(first_tried_at=None), _WORKER)
    for worker in sorted(unsure):
        received[worker], surplus = again[worker], again[worker] - paid[worker]
        if worker in unread or surplus not in (0, under_way.get(worker)):
            problem = unread.get(worker) or _explain(surplus)
            differences.append(Difference(worker, paid[worker], again[worker], problem))
    return result(**vars(money_in(study)), received=received.total(), workers=len(everyone), remarks=remarks)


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
    paid = payouts_of(study).filter(state=Payout.State.PAID).exclude(kind=Payout.Kind.BY_HAND)
    return Counter(totals_by(paid, _WORKER))


def _explain(surplus: int) -> str:
    if surplus > 0:
        return "The marketplace paid more than the ledger says; was something paid on its site?"
    return "The ledger says that more was paid than the marketplace shows"


def _unbalanced_payouts(study: Study) -> list[Difference]:
    covered = totals_by(ledger_of(study).exclude(line=None), "line__payout")
    return [
        Difference(worker, amount, None, f"Payout {reference} is not the sum of its entries")
        for key, reference, amount, worker in payouts_of(study).values_list(
            "pk", "reference", "amount", _WORKER
        )
        if covered.get(key) != amount
    ]
