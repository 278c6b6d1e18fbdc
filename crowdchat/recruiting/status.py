"""A study's status, with its listings and its pay."""

from dataclasses import replace

from django.db.models import Count

from crowdchat.marketplaces.base import Showing
from crowdchat.money import format_money
from crowdchat.payments.holds import why_held
from crowdchat.payments.queries import ledger_of, money_in, totals_by_kind
from crowdchat.payments.wages import wage_in
from crowdchat.recruiting.actions.listings import crowd_in
from crowdchat.recruiting.advice import next_step
from crowdchat.recruiting.models import Recruitment
from crowdchat.recruiting.queries import needing_a_person, recruitment_of, underpaying_warning
from crowdchat.recruiting.rejections import undecided_work
from crowdchat.runtime.terminal import Fact, counted
from crowdchat.studies.links import join_url
from crowdchat.studies.models import Participation, Study
from crowdchat.studies.networks import has_held_back
from crowdchat.studies.pipeline import has_go_ahead, pipeline_of
from crowdchat.studies.results import ListingStatus, NextStep, Recruiting, StudyStatus, StudySummary
from crowdchat.studies.stages import stages_of, worker_stages_of


def study_summary(study: Study) -> StudySummary:
    workers = dict.fromkeys([*Participation.Step.values[:-1], *Participation.Outcome.values], 0)
    for step, outcome, count in study.participations.values_list("step", "outcome").annotate(Count("pk")):
        workers[outcome or step] += count
    earned = totals_by_kind(ledger_of(study))
    stages = {stage.name: stage.status(study) for stage in stages_of(study.version)}
    titles = [stage.pages.briefing(study.version).title for stage in worker_stages_of(study.version)]
    return StudySummary(
        name=study.name,
        title=titles[0] if titles else study.name,
        state=str(study.state),
        version=study.version.number,
        join_url=join_url(study),
        workers={"total": sum(workers.values()), **workers},
        earned={"currency": study.version.settings.pay.currency, "total": sum(earned.values()), **earned},
        money=money_in(study),
        stages=list(stages),
        pipeline=pipeline_of(study, stages),
        by_stage=stages,
    )


def study_status(study: Study) -> StudyStatus:
    """Return the summary, with the listings, the wage, what waits for a person and what to do next."""
    status = StudyStatus(
        **vars(study_summary(study)),
        recruiting=_recruiting(study),
        wage=wage_in(study),
        needs_a_person=needing_a_person(study),
        rejected_work=undecided_work(study),
        hold=why_held(study) or None,
        next=NextStep("wait", ""),
    )
    return replace(status, next=next_step(study, status))


def _recruiting(study: Study) -> Recruiting:
    recruitment = recruitment_of(study)
    listings = list(recruitment.listings.order_by("pk")) if recruitment else []
    halted, problem = (recruitment.halted, recruitment.problem) if recruitment else ("", "")
    warning = next(filter(None, map(underpaying_warning, reversed(listings))), "")
    return Recruiting(
        marketplace=study.version.settings.recruit.marketplace,
        stages=study.go_ahead,
        listings=[
            ListingStatus(
                id=each.external_id or None,
                stage=each.stage or None,
                places=each.places,
                free=each.free,
                held=each.held,
                up=each.showing == Showing.UP,
                reward=each.offer.reward,
                is_underpaying=each.underpaying_at is not None,
            )
            for each in listings
        ],
        problem=halted or problem or None,
        note=_note(study, recruitment) or None,
        warning=None if warning in halted else warning,
        unread_messages=recruitment.unread_messages if recruitment else 0,
    )


def _note(study: Study, recruitment: Recruitment | None) -> str:
    """What holds an open study's workers back."""
    if study.state != Study.State.OPEN:
        return ""
    recruit = study.version.settings.recruit
    for stage in worker_stages_of(study.version):
        if not (stage.needs_workers(study) and has_go_ahead(study, stage)):
            continue
        fee_rate = recruitment.fee_rate if recruitment else recruit.link.fee_rate
        if (crowd := crowd_in(study, stage, fee_rate)).is_short_of_money:
            needed = crowd.group * crowd.cost_to_admit
            return (
                "The budget can admit nobody more, since that reserves "
                f"{format_money(needed, study.version.settings.pay.currency)}; "
                "to go on, raise pay.budget and run `crowdchat study update`"
            )
        if has_held_back(study):
            return (
                "In the last hour, workers went without a partner or an item because they share a network "
                "address; if they are different people, as in a classroom, set "
                "recruit.link.shared_network = true and run `crowdchat study update`"
            )
    return ""


def how_workers_join(study: Study, status: StudyStatus) -> Fact:
    recruit, listings = study.version.settings.recruit, status.recruiting.listings
    if recruit.admits_single_use_links:
        return "Join", f"by single-use links, which `crowdchat study links {study.name}` writes"
    if not recruit.chosen.has_api:
        return "Join", status.join_url
    up = [each for each in listings if each.up]
    free, held = sum(each.free for each in up), sum(each.held for each in listings)
    places = f"{counted(len(up), 'listing')} up, {counted(free, 'place')} free, {held:,} held"
    return recruit.chosen.label, places
