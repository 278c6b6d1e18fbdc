"""One round of a study's dealings with its marketplace. Any number may be started; one runs at a time."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress

from crowdchat.marketplaces.base import Service, Standing
from crowdchat.marketplaces.errors import MarketplaceError, NoAccess, Refused
from crowdchat.payments.holds import refuse_if_held, why_held
from crowdchat.recruiting.actions import bonuses, decisions
from crowdchat.recruiting.actions.listings import recover_listing, steer_listings
from crowdchat.recruiting.actions.polling import (
    end_lapsed_participations,
    note_settled_listings,
    poll_listing,
)
from crowdchat.recruiting.inbox import read_unread
from crowdchat.recruiting.lock import holding_if_free
from crowdchat.recruiting.models import Recruitment
from crowdchat.recruiting.pace import back_off, polls
from crowdchat.recruiting.queries import debts_in
from crowdchat.runtime.clock import database_now
from crowdchat.studies.links import site_url
from crowdchat.studies.models import Study

logger = logging.getLogger(__name__)
ROUND_SECONDS = 4  # of paying, so that waves and the worker's other tasks are not kept waiting
LONGEST_BACK_OFF_POLLS = 8
FAILURES_BEFORE_WARNING = 3


def sync_if_due(study_id: int) -> None:
    with holding_if_free(study_id) as recruitment:
        if recruitment and why_held(recruitment.study):
            Recruitment.objects.filter(pk=study_id).update(due_at=database_now() + polls(1), called_at=None)
        elif recruitment and recruitment.due_at and recruitment.due_at <= database_now():
            is_time_to_poll = not recruitment.polled_at or database_now() - recruitment.polled_at >= polls(1)
            sync_once(recruitment, recruit=is_time_to_poll)
            if recruitment.failures == FAILURES_BEFORE_WARNING:
                logger.warning("%s: %s.", recruitment.study.name, recruitment.problem)


def sync_once(recruitment: Recruitment, *, recruit: bool = True, pay: bool = True) -> MarketplaceError | None:
    """Run one round, and return its first error. A step that fails does not keep the next from running."""
    refuse_if_held(recruitment.study)
    errors: list[MarketplaceError] = []
    steps = [_recruit] if recruit else []
    if pay:
        steps += [_decide, _pay]
    for step in steps:
        try:
            step(recruitment, recruitment.service)
        except MarketplaceError as error:
            errors.append(error)
            if isinstance(error, NoAccess):
                break
    if errors or recruit:
        recruitment.problem = str(errors[0]) if errors else ""
    recruitment.failures = recruitment.failures + 1 if errors else 0
    recruitment.called_at = None
    _schedule(recruitment)
    recruitment.save(update_fields=["problem", "failures", "due_at", "called_at", "polled_at"])
    return errors[0] if errors else None


def read_listings(
    recruitment: Recruitment, service: Service, *, settled_too: bool = False
) -> tuple[dict[int, Standing], list[Refused]]:
    """A listing that the marketplace will not show is returned as a refusal, and the rest are read."""
    standings, refusals = {}, []
    listings = recruitment.listings.order_by("pk")
    for listing in listings if settled_too else listings.filter(is_settled=False):
        try:
            recover_listing(listing, service)
            if listing.external_id:
                standings[listing.pk] = poll_listing(listing, service)
        except Refused as refusal:
            refusals.append(
                Refused(f"The listing {listing.external_id or listing.key} cannot be read. {refusal}")
            )
    end_lapsed_participations(recruitment.study)
    return standings, refusals


def _recruit(recruitment: Recruitment, service: Service) -> None:
    recruitment.polled_at = database_now()
    standings, refusals = read_listings(recruitment, service)
    study = recruitment.study = Study.objects.get(pk=recruitment.pk)  # it may have been closed meanwhile
    if site_url() != recruitment.site_url and study.state == Study.State.OPEN and not recruitment.halted:
        recruitment.halted = (
            f"The site's address is now {site_url()}, not {recruitment.site_url}; "
            f"to list the study there, run `crowdchat study launch {study.name}`"
        )
        recruitment.save(update_fields=["halted"])
    steer_listings(recruitment, service, standings, may_offer=not refusals)
    if refusals:
        raise refusals[0]
    note_settled_listings(recruitment, standings)
    with suppress(MarketplaceError):  # recruiting and paying do not depend on it
        read_unread(recruitment)


def _decide(recruitment: Recruitment, service: Service) -> None:
    decisions.decide_by_rule(recruitment.study, service)
    decisions.send_decisions(recruitment.study, service, _a_round())


def _pay(recruitment: Recruitment, service: Service) -> None:
    bonuses.plan_bonuses(recruitment.study)
    bonuses.send_bonuses(recruitment.study, service, _a_round())
    decisions.keep_out_those_who_submitted(recruitment.study, service, _a_round())


def _a_round() -> Callable[[], bool]:
    ends = time.monotonic() + ROUND_SECONDS
    return lambda: time.monotonic() < ends


def has_work_due(study: Study) -> bool:
    return decisions.decisions_due(study).exists() or bonuses.bonuses_due(study).exists()


def _schedule(recruitment: Recruitment) -> None:
    study, now = recruitment.study, database_now()
    if recruitment.failures:
        recruitment.due_at = now + back_off(recruitment.failures, LONGEST_BACK_OFF_POLLS)
    elif has_work_due(study):
        recruitment.due_at = now
    elif (
        study.state != Study.State.CLOSED
        or recruitment.listings.filter(is_settled=False).exists()
        or bonuses.open_bonuses(study).exists()
        or study.reservations.exclude(renewed_at=None).exists()
        or any(debt.carrier and debt.is_approved for debt in debts_in(study))
    ):
        recruitment.due_at = min(now, recruitment.polled_at or now) + polls(1)
    else:
        recruitment.due_at = None
