"""One worker's work and pay in a study."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from crowdchat.money import format_money
from crowdchat.payments.adjustments import forfeited
from crowdchat.payments.queries import total, totals_by_kind, unpaid
from crowdchat.recruiting.queries import find_participations, no_such_worker, submissions_in
from crowdchat.runtime.terminal import aligned
from crowdchat.studies.models import Participation, Study

_PAYOUT_KINDS = {"reward": "as the reward", "bonus": "as a bonus", "by_hand": "by hand"}


def dossier_of(study: Study, who: str) -> dict[str, Any]:
    participations = find_participations(study, who)
    worker = participations[0].worker if participations else None
    submissions = submissions_in(study).select_related("listing")
    if worker:
        submissions = submissions.filter(worker_external_id=worker.external_id)
    elif who.isprintable():  # they submitted without ever coming
        submissions = submissions.filter(worker_external_id=who) | submissions.filter(assignment_id=who)
    if not worker and not (who.isprintable() and submissions):
        raise no_such_worker(study, who)
    return {
        "worker": worker.external_id if worker else submissions[0].worker_external_id,
        "pseudonym": worker and worker.pseudonym,
        "blocked_for": (worker and worker.blocked_for) or None,
        "withdrew": bool(worker and worker.withdrew_at),
        "currency": study.version.settings.pay.currency,
        "participations": [_participation(each) for each in participations],
        "submissions": [
            {"assignment": each.assignment_id, "stage": each.listing.stage or None, "status": each.status}
            | {
                "decision": each.decision or None,
                "reason": each.reason or None,
                "problem": each.problem or None,
            }
            for each in submissions
        ],
    }


def _participation(participation: Participation) -> dict[str, Any]:
    ledger = participation.ledger.all()
    return {
        "stage": participation.stage,
        "outcome": participation.outcome or participation.step,
        "code": participation.completion_code if participation.worker.came_by_link else None,
        "earned": totals_by_kind(ledger),
        "cancelled": sum(forfeited(participation).values()),
        "outstanding": total(unpaid(ledger)),
        "notes": list(dict.fromkeys(ledger.exclude(note="").order_by("pk").values_list("note", flat=True))),
        "payouts": [
            {key: getattr(each, key) for key in ("reference", "kind", "state", "amount", "problem")}
            | {"on_a_sheet": each.is_on_a_sheet}
            for each in participation.payouts.order_by("pk")
        ],
    }


def describe_dossier(dossier: dict[str, Any]) -> str:
    lines = [("Worker", ", ".join(filter(None, [dossier["worker"], dossier["pseudonym"]])))]
    if dossier["blocked_for"]:
        lines.append(("Blocked", dossier["blocked_for"]))
    if dossier["withdrew"]:
        lines.append(("Withdrew", "their work has been removed"))
    for participation in dossier["participations"]:
        lines += _describe_participation(participation, dossier["currency"])
    return aligned(lines + [("Submission", _describe_submission(each)) for each in dossier["submissions"]])


def _describe_participation(participation: dict[str, Any], currency: str) -> Iterator[tuple[str, str]]:
    show, earned, code = (
        partial(format_money, currency=currency),
        participation["earned"],
        participation["code"],
    )
    kinds = ", ".join(f"{_in_words(kind)} {show(amount)}" for kind, amount in earned.items() if amount)
    yield (
        participation["stage"].title(),
        _in_words(participation["outcome"]) + (f", code {code}" if code else ""),
    )
    yield "", f"earned {show(sum(earned.values()))}{kinds and f' ({kinds})'}"
    if participation["cancelled"]:
        yield "", f"{show(participation['cancelled'])} more was cancelled by a rejection"
    yield "", f"outstanding {show(participation['outstanding'])}"
    for payout in participation["payouts"]:
        what = f"{show(payout['amount'])} {_PAYOUT_KINDS[payout['kind']]}"
        state = "on a sheet, and not marked as paid" if payout["on_a_sheet"] else payout["state"]
        yield "", f"{payout['reference']}: {what}, {state}. {payout['problem']}".rstrip()
    yield from (("Reason", text) for text in participation["notes"])


def _describe_submission(submission: dict[str, Any]) -> str:
    stage = submission["stage"] or "compensation"
    text = f"{submission['assignment']} ({stage}): {_in_words(submission['status'])}"
    is_asked_back = submission["decision"] == "return" and submission["status"] in ("active", "submitted")
    return f"{text}, asked to return it" if is_asked_back else text


def _in_words(code: str) -> str:
    return code.replace("_", " ")
