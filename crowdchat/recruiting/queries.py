"""Who can be paid how, and what waits for a person."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from django.db.models import Count, Q, QuerySet, Sum

from crowdchat.errors import InputError
from crowdchat.marketplaces.base import TO_SUBMIT, Showing, Status
from crowdchat.marketplaces.registry import MARKETPLACES
from crowdchat.payments.actions import BASE
from crowdchat.payments.budget import rewarded_kinds
from crowdchat.payments.models import LedgerEntry, Payout
from crowdchat.payments.queries import ledger_of, payouts_of, totals_by
from crowdchat.recruiting.models import Listing, Recruitment, Submission
from crowdchat.runtime.gauges import Gauge
from crowdchat.studies.models import Participation, Study, Worker
from crowdchat.studies.results import Matter

LAPSED = (Status.RETURNED, Status.TIMED_OUT, Status.ABANDONED)
Decision, Step = Submission.Decision, Participation.Step


@dataclass(frozen=True)
class Debt:
    """Earnings that are in no payout, of a worker whose time on the marketplace is over."""

    submission: Submission
    participation: Participation
    amount: int
    carrier: Submission | None  # the submission that a bonus can be sent on
    is_approved: bool

    @property
    def entries(self) -> QuerySet[LedgerEntry]:
        """What the reward covers comes by approval, unless there can be none."""
        entries = self.participation.ledger.all()
        covered = rewarded_kinds(self.participation) if self.participation.stay else [BASE]
        return entries.exclude(kind__in=covered) if self.submission.status == Status.REJECTED else entries


def recruitment_of(study: Study) -> Recruitment | None:
    if found := Recruitment.objects.filter(study=study).first():
        found.study = study
    return found


def studies_on_offer() -> list[str]:
    """By name: those with places that a worker can take now."""
    listed = Study.objects.filter(recruitment__listings__showing=Showing.UP)
    return list(listed.order_by("name").values_list("name", flat=True).distinct())


def underpaying_warning(listing: Listing) -> str:
    if listing.underpaying_at is None:
        return ""
    study = listing.recruitment.study
    return (
        f"{study.marketplace.label} finds the listing {listing.external_id} underpaying, at "
        f"{study.format_money(listing.underpaying_at)} an hour by the median time, and "
        "may demand a top-up that the budget does not cover; raise the pay"
    )


def submissions_in(study: Study) -> QuerySet[Submission]:
    return Submission.objects.filter(listing__recruitment=study.pk).order_by("pk")


def approvable(study: Study) -> QuerySet[Submission]:
    """Submitted, undecided, and by our own records the work was done."""
    done = Q(participation__outcome__in=TO_SUBMIT)
    submitted = submissions_in(study).filter(done | Q(listing__stage="", participation__isnull=False))
    return submitted.filter(status=Status.SUBMITTED, decision="")


def unclaimed_in(study: Study) -> dict[int, int]:
    """By participation."""
    totals = ledger_of(study).filter(line=None).values_list("participation").annotate(owed=Sum("amount"))
    return {key: int(owed) for key, owed in totals.filter(owed__gt=0)}


def debts_in(study: Study) -> list[Debt]:
    owed = unclaimed_in(study)
    over = submissions_in(study).filter(status__in=[Status.APPROVED, Status.REJECTED, *LAPSED])
    own = over.exclude(listing__stage="").filter(participation__in=owed, participation__step=Step.FINISHED)
    submissions = list(own.select_related("participation__worker", "listing"))
    unreported = [each.worker_external_id for each in submissions if not each.is_reported]
    approved = over.filter(status=Status.APPROVED, worker_external_id__in=unreported).select_related(
        "listing"
    )
    others = {each.worker_external_id: each for each in approved}
    is_automatic = study.version.settings.recruit.approval == "automatic"
    return [
        Debt(
            each,
            each.participation,
            owed[each.participation.pk],
            each if each.is_reported else others.get(each.worker_external_id),
            is_automatic or each.status not in LAPSED or each.decision == Decision.APPROVE,
        )
        for each in submissions
        if each.participation
    ]


def find_participations(study: Study, who: str, stage: str | None = None) -> list[Participation]:
    """`who` is a worker's id or pseudonym, a completion code or an assignment's id."""
    who, found = who.strip(), study.participations.select_related("worker").order_by("pk")
    if not who or not who.isprintable():
        return []
    workers = Worker.objects.filter(Q(marketplace__in=list(MARKETPLACES), external_id=who) | Q(pseudonym=who))
    named = Q(worker__in=list(workers)) | Q(completion_code=who.upper())
    found = found.filter(stage=stage) if stage else found
    return list(found.filter(named) or found.filter(assignment_id=who, submissions__isnull=False).distinct())


def no_such_worker(study: Study, who: str) -> InputError:
    for codes in Listing.objects.filter(recruitment=study.pk).values_list("codes", flat=True):
        for outcome in (outcome for outcome, code in codes.items() if code == who.strip().upper()):
            return InputError(
                f'"{who}" is the code for "{outcome.replace("_", " ")}" that all workers of a listing share; '
                "give the worker's id."
            )
    return InputError(
        f'"{study.name}" has no worker, code or assignment "{who[:80]}"; check it, or look in the console.'
    )


_REMEDIES = {
    "settle": "settle {study} {reference} --paid    # or --resend",
    "pay": "pay {study}",
    "decide": "worker approve {study} {worker}    # or reject, with --reason",
    "paid": "worker paid {study} {worker}",
    "compensate": "worker compensate {study} {worker}",
}


def needing_a_person(study: Study) -> list[Matter]:
    return [*_stuck_payouts(study), *_undecided(study), *_stuck_debts(study)]


def _matter(
    study: Study, worker: str, amount: int, problem: str, remedy: str = "", reference: str = ""
) -> Matter:
    command = _REMEDIES.get(remedy, "").format(
        study=study.name, worker=shlex.quote(worker), reference=reference
    )
    return Matter(worker, amount, problem, remedy, reference, command and f"crowdchat {command}")


def _stuck_payouts(study: Study) -> Iterator[Matter]:
    stuck = payouts_of(study).filter(Q(needs_person=True) | Q(state=Payout.State.FAILED))
    for payout in stuck.select_related("participation__worker").order_by("pk"):
        worker = payout.participation.worker.external_id
        if payout.needs_person:
            yield _matter(study, worker, payout.amount, payout.problem, "settle", payout.reference)
        else:
            yield _matter(study, worker, payout.amount, f"{payout.problem}; it is tried again later", "pay")


def _undecided(study: Study) -> Iterator[Matter]:
    is_manual = study.version.settings.recruit.approval == "manual"
    sound = set(approvable(study).values_list("pk", flat=True))
    waiting = submissions_in(study).filter(Q(status__in=[Status.SUBMITTED, Status.OTHER]) | ~Q(problem=""))
    owed = totals_by(
        ledger_of(study).filter(line=None, participation__submissions__in=waiting), "participation"
    )
    for each in waiting.select_related("participation", "listing"):
        has_reward = each.participation and each.participation.took_part
        reward, earned = each.listing.offer.reward, owed.get(each.participation_id, 0)
        if_approved = max(earned, reward) if has_reward or each.listing.offer.stay else earned + reward
        matter = partial(_matter, study, each.worker_external_id, if_approved, reference=each.assignment_id)
        if each.problem:
            yield matter(f"The decision to {each.decision} failed. {each.problem}", "pay")
        elif each.status == Status.OTHER:
            yield matter("The marketplace shows a status that crowdchat cannot act on", "paid")
        elif each.pk in sound:
            if is_manual and each.listing.stage:
                yield matter("Submitted, and waiting for approval", "pay")
        elif each.decision == Decision.RETURN:
            yield matter(
                "Asked to return it, and then gets only what they earned. Give them a few days; "
                "if they do not return it, the marketplace approves it after 21",
                "decide",
            )
        elif not each.decision and (not each.participation or each.participation.step == Step.FINISHED):
            yield matter(
                "Submitted without doing the task; left alone, the marketplace approves it in time", "decide"
            )


def _stuck_debts(study: Study) -> Iterator[Matter]:
    debts = debts_in(study)
    invited = being_compensated(study) if debts else set()
    for debt in debts:
        who = debt.submission.worker_external_id
        if debt.carrier is None and who in invited:
            yield _matter(study, who, debt.amount, "A compensation task is waiting for them to take it")
        elif debt.carrier is None:
            yield _matter(
                study, who, debt.amount, "Never submitted, so no bonus can reach them", "compensate"
            )
        elif not debt.is_approved:
            yield _matter(study, who, debt.amount, "Did not submit, and is waiting for approval", "pay")


def being_compensated(study: Study) -> set[str]:
    listings = Listing.objects.filter(recruitment=study.pk, stage="", is_settled=False)
    return {worker for only_for in listings.values_list("only_for", flat=True) for worker in only_for}


def gauges() -> list[Gauge]:
    failures = dict(Recruitment.objects.exclude(due_at=None).values_list("study__name", "failures"))
    stuck = Payout.objects.exclude(state=Payout.State.PAID).filter(needs_person=True)
    to_settle = dict(stuck.values_list("participation__study__name").annotate(Count("pk")))
    return [
        Gauge("marketplace_failures", "Rounds in a row that met an error", failures),
        Gauge("payouts_to_settle", "Payouts that need a person", dict.fromkeys(failures, 0) | to_settle),
    ]
