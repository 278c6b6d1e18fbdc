"""One worker's work and pay in a study."""

from typing import Any

from crowdchat.payments.money import format_money
from crowdchat.payments.queries import total, totals_by, unpaid
from crowdchat.recruiting.queries import find_participations, no_such_worker, submissions_in
from crowdchat.recruiting.status import aligned
from crowdchat.studies.models import Participation, Study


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
        "code": participation.completion_code,
        "earned": totals_by(ledger, "kind"),
        "outstanding": total(unpaid(ledger)),
        "notes": list(dict.fromkeys(ledger.exclude(note="").order_by("pk").values_list("note", flat=True))),
        "payouts": list(
            participation.payouts.order_by("pk").values("reference", "kind", "state", "amount", "problem")
        ),
    }


def describe_dossier(dossier: dict[str, Any]) -> str:
    def show(minor: int) -> str:
        return format_money(minor, dossier["currency"])

    lines = [("Worker", ", ".join(filter(None, [dossier["worker"], dossier["pseudonym"]])))]
    lines += [("Blocked", dossier["blocked_for"])] if dossier["blocked_for"] else []
    for each in dossier["participations"]:
        kinds = ", ".join(f"{kind} {show(amount)}" for kind, amount in each["earned"].items() if amount)
        lines += [
            (each["stage"].title(), each["outcome"] + (f", code {each['code']}" if each["code"] else "")),
            (
                "",
                (
                    f"earned {show(sum(each['earned'].values()))}{kinds and f' ({kinds})'}, "
                    f"outstanding {show(each['outstanding'])}"
                ),
            ),
            *(
                ("", f"{p['reference']}: {p['kind']} of {show(p['amount'])}, {p['state']}. {p['problem']}")
                for p in each["payouts"]
            ),
        ]
    lines = [
        (label, value if label == "Worker" or label == "Blocked" else value.replace("_", " ").rstrip())
        for label, value in lines
    ]
    lines += [("Note", text) for each in dossier["participations"] for text in each["notes"]]
    for each in dossier["submissions"]:
        asked = (
            ", asked to return it"
            if each["decision"] == "return" and each["status"] in ("active", "submitted")
            else ""
        )
        lines.append(
            (
                "Submission",
                (
                    f"{each['assignment']} ({each['stage'] or 'compensation'}): "
                    f"{each['status'].replace('_', ' ')}{asked}"
                ),
            )
        )
    return aligned(lines)
