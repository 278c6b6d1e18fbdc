"""Reading a listing, and recording what the marketplace says of each worker. Needs the marketplace lock."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q

from crowdchat.errors import Refusal
from crowdchat.marketplaces.base import Service, Showing, Standing, Status, Submitted
from crowdchat.payments.actions import record_earning
from crowdchat.payments.adjustments import credit_approval, forfeit_unpaid
from crowdchat.payments.budget import drop_floor
from crowdchat.payments.models import Payout, Reservation
from crowdchat.payments.payouts import mark_paid, plan_payout
from crowdchat.payments.rewards import record_reward_paid
from crowdchat.recruiting.actions.carrying import carry_over, unsubmitted_work
from crowdchat.recruiting.actions.entry import end_participation
from crowdchat.recruiting.models import Listing, Recruitment, Submission
from crowdchat.recruiting.pace import polls
from crowdchat.recruiting.queries import submissions_in, underpaying_warning
from crowdchat.runtime.clock import database_now
from crowdchat.studies.models import Participation, Study, Worker

MISSING_FOR_POLLS = 8  # before a worker whom the marketplace does not mention is taken to have gone
CLOCKS_MAY_DIFFER = timedelta(minutes=2)
Step = Participation.Step


def poll_listing(listing: Listing, service: Service) -> Standing:
    asked_at = database_now()
    standing, reported = service.read_listing(listing.external_id)
    known = {(each.assignment_id, each.worker_external_id): each for each in listing.submissions.all()}
    newcomers = 0
    for report in reported:
        submission = known.get((report.assignment, report.worker))
        newcomers += not (submission and submission.is_reported)
        if not (submission and submission.is_reported and submission.status == report.status):
            _record(listing, report, may_carry=not service.reports_unsubmitted)
    if not service.reports_unsubmitted:
        _notice_who_has_gone(listing, standing, reported, asked_at)
    if _was_withdrawn_there(listing, standing, newcomers, asked_at):
        _halt(listing, f"Someone withdrew the listing on {service.label}; to go on")
    was_underpaying, listing.underpaying_at = listing.underpaying_at is not None, standing.underpaying_at
    if not (was_underpaying or listing.is_retired) and (warning := underpaying_warning(listing)):
        _halt(listing, f"{warning}. No more places are offered; to go on")
    listing.own_minutes_allowed = standing.minutes_allowed
    listing.places = max(listing.places, standing.places)
    listing.free, listing.held = standing.free, standing.held
    listing.showing, listing.lapses_at = standing.showing, standing.lapses_at
    listing.save()
    return standing


def _halt(listing: Listing, why: str) -> None:
    recruitment = listing.recruitment
    recruitment.halted = f"{why}, run `crowdchat study resume {recruitment.study.name}`"
    recruitment.save(update_fields=["halted"])


def _was_withdrawn_there(listing: Listing, now: Standing, newcomers: int, asked_at: datetime) -> bool:
    if not listing.is_left_up or listing.showing != Showing.UP:
        return False
    if now.showing == Showing.RESTING:
        return newcomers < listing.free
    has_lapsed = listing.lapses_at and listing.lapses_at < asked_at + CLOCKS_MAY_DIFFER
    return now.showing == Showing.DOWN and not has_lapsed


@transaction.atomic
def _record(listing: Listing, report: Submitted, *, may_carry: bool) -> None:
    submission, _ = listing.submissions.get_or_create(
        assignment_id=report.assignment, worker_external_id=report.worker
    )
    submission = listing.submissions.select_for_update(no_key=True).get(pk=submission.pk)
    submission.is_reported = True
    if not listing.stage:
        submission.participation_id = listing.only_for.get(report.worker)
    elif may_carry and not submission.participation and (earlier := unsubmitted_work(listing, report.worker)):
        carry_over(earlier, submission)
    if report.is_asked_back and not submission.decision:
        submission.decision = Submission.Decision.RETURN
    record_status(submission, report.status)


@transaction.atomic
def record_status(submission: Submission, status: Status) -> None:
    """The reward is paid or lost here, whoever made the decision and wherever they made it."""
    before, submission.status = submission.status, status
    if status not in (Status.ACTIVE, Status.SUBMITTED):
        submission.decision_due_at, submission.problem = None, ""
    elif before == Status.ABANDONED:  # it had not lapsed after all
        submission.decision = ""
    change = status if status != before else None
    if change == Status.APPROVED:
        _record_reward(submission)
    elif change == Status.REJECTED and submission.participation and submission.listing.stage:
        forfeit_unpaid(submission.participation, submission.reason or "Rejected on the marketplace")
    if status not in (Status.ACTIVE, Status.SUBMITTED, Status.OTHER) and submission.participation:
        drop_floor(submission.participation)
    submission.save()


def _record_reward(submission: Submission) -> None:
    listing = submission.listing
    if listing.stage or not submission.participation:
        participation = participation_of(submission)
        credit_approval(participation, is_spent=True)
        record_reward_paid(participation, listing.offer.reward, submission.assignment_id)
        return
    participation, key = submission.participation, f"compensation:{submission.assignment_id}"
    version = participation.study.version
    record_earning(participation.pk, version, key=key, kind="compensation", amount=listing.offer.reward)
    entries = participation.ledger.filter(key=key)
    if payout := plan_payout(participation, entries, Payout.Kind.REWARD, submission.assignment_id):
        mark_paid(payout)


def marketplace_worker(study: Study, external_id: str) -> Worker:
    return Worker.objects.get_or_create(marketplace=study.marketplace.name, external_id=external_id)[0]


def participation_of(submission: Submission) -> Participation:
    """One who is paid without ever having come needs a place in the ledger."""
    if submission.participation is None:
        listing, study = submission.listing, submission.listing.recruitment.study
        submission.participation = study.participations.create(
            worker=marketplace_worker(study, submission.worker_external_id),
            assignment_id=submission.assignment_id,
            stage=listing.stage,
            step=Step.FINISHED,
            outcome=Participation.Outcome.LEFT_EARLY,
            base_reward=listing.offer.reward,
            fee_rate=listing.fee_rate,
            finished_at=database_now(),
        )
        Reservation.objects.create(participation=submission.participation, study=study)
    return submission.participation


def _notice_who_has_gone(
    listing: Listing, standing: Standing, reported: Sequence[Submitted], asked_at: datetime
) -> None:
    unheard = listing.submissions.filter(is_reported=False, status=Status.ACTIVE, created_at__lt=asked_at)
    if standing.held:
        unheard.update(missing_since=None)
    else:
        unheard.filter(missing_since=None).update(missing_since=asked_at)
    allowed = listing.time_allowed + CLOCKS_MAY_DIFFER
    gone = (
        unheard.filter(assignment_id__in=[each.assignment for each in reported])  # by the next worker
        | unheard.filter(missing_since__lt=asked_at - polls(MISSING_FOR_POLLS))
        | unheard.filter(created_at__lt=asked_at - allowed)
    )
    gone.update(status=Status.ABANDONED)


def end_lapsed_participations(study: Study) -> None:
    """Once the marketplace is done with a worker, they start no more work. A running chat goes on."""
    over = submissions_in(study).exclude(status=Status.ACTIVE).values("participation")
    for participation in study.participations.filter(pk__in=over).exclude(step=Step.FINISHED):
        with suppress(Refusal):
            end_participation(participation)


def note_settled_listings(recruitment: Recruitment, read: Collection[int]) -> None:
    """Among those just `read`, and those that were never made."""
    waiting = submissions_in(recruitment.study).filter(status__in=[Status.ACTIVE, Status.SUBMITTED])
    quiet = recruitment.listings.filter(is_retired=True, is_settled=False, held=0).exclude(showing=Showing.UP)
    cannot_appear = Q(is_asked_for=False) | Q(created_at__lt=database_now() - polls(MISSING_FOR_POLLS))
    quiet = quiet.filter(Q(pk__in=read) | Q(cannot_appear, external_id=""))
    quiet.exclude(pk__in=waiting.values("listing")).update(is_settled=True)
