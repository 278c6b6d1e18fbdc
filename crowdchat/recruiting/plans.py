"""A launch's plan in words."""

from crowdchat.marketplaces.base import Service
from crowdchat.marketplaces.environment import is_loopback
from crowdchat.money import format_money
from crowdchat.payments.queries import budget_left
from crowdchat.recruiting.actions.launching import Plan
from crowdchat.runtime.terminal import counted
from crowdchat.studies.results import Estimate
from crowdchat.studies.stages import WorkerStage


def describe_plan(plan: Plan) -> list[tuple[str, str]]:
    found, lines = plan.study, []

    def show(minor: int) -> str:
        return format_money(minor, found.version.settings.pay.currency)

    def span(low: int, high: int) -> str:
        return " to ".join(dict.fromkeys(show(amount) for amount in sorted((low, high))))

    if isinstance(service := plan.marketplace, Service) and plan.account:
        kind = (
            "an emulator"
            if is_loopback(service.endpoint)
            else "the sandbox"
            if service.is_sandbox
            else "REAL MONEY"
        )
        lines += [
            (
                service.label,
                f"{service.endpoint} ({kind}), with a balance of {show(plan.account.balance)}",
            ),
            ("Site", f"{plan.site_url} answers, and its server has the credentials"),
        ]
    if (pool := plan.eligible) is not None:
        people = f"{pool.start:,}" if pool.start else f"Under {pool.stop:,}"
        lines.append(("Eligible", f"{people} people pass the filters"))
    for each in plan.estimates:
        fees = f", with fees of {float(plan.fee_rate) * 100:.3g}%" if plan.fee_rate else ""
        cost = "not known in advance"
        if each.units and each.least_cost is not None and each.most_cost is not None:
            cost = f"{span(each.least_cost, each.most_cost)} for {counted(each.units, each.unit)}{fees}"
        stays = [
            (f"{show(stay.earned)} for {counted(stay.units, each.unit)} in {stay.seconds / 60:.0f} minutes")
            for stay in dict.fromkeys([each.shortest, each.longest])
        ]
        lines += [
            ("Stage", each.stage),
            ("Cost", cost),
            ("Time", _time(each)),
            (
                "Wage",
                f"about {span(*each.hourly)} an hour: {', or '.join(stays)}",
            ),
        ]
        if stay := each.listed:
            listed = f"{show(stay.earned)} for a stay of {counted(stay.units, each.unit)}"
            limits = (
                f"recruit.{plan.marketplace.name}.stay_minutes, a worker's cap, the wave and the work left"
            )
            lines.append(("Reward", f"{listed}, in full if we cut it short; its length follows {limits}"))
    for stage in plan.stages:
        if not isinstance(stage, WorkerStage):
            lines += [
                ("Stage", stage.name),
                ("Cost", "whatever its endpoints charge, which the budget does not cover"),
            ]
    if (left := budget_left(found)) is not None:
        lines.append(("Budget", f"{show(left)} left; nobody is admitted past it"))
    return lines + [("Warning", warning) for warning in plan.warnings]


def _time(estimate: Estimate) -> str:
    time = f"about {estimate.pace.seconds:,} seconds for each {estimate.unit}"
    if estimate.pace.is_provisional:
        return f"{time}, if each text still to come is one line; look again when the stage is ready"
    return time
