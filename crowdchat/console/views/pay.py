"""What workers are owed, and the payments that need a person."""

import json
import tempfile
from hashlib import sha256
from pathlib import Path

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.http import content_disposition_header

from crowdchat.console.access import Done, chosen, study_action, study_page, typed
from crowdchat.console.paging import page_of
from crowdchat.console.shell import show
from crowdchat.console.tally import figures_of
from crowdchat.errors import InputError
from crowdchat.money import read_typed_amount
from crowdchat.payments.holds import lift_hold, why_held
from crowdchat.payments.payouts import unmark_payouts
from crowdchat.payments.queries import payouts_of
from crowdchat.payments.sheets import mark_sheet_paid, write_sheet
from crowdchat.recruiting.actions import compensation, paying
from crowdchat.runtime.terminal import counted
from crowdchat.studies.models import Study

MOST_ROWS_SHOWN = 200


@study_page
def pay(request: HttpRequest, study: Study) -> HttpResponse:
    context = {"currency": study.version.settings.pay.currency, "by_link": not study.marketplace.has_api}
    context["hold"] = why_held(study)
    page = page_of(request, payouts_of(study).select_related("participation__worker"))
    return show(request, study, "console/pay.html", page=page, **context, **figures_of(study) or {})


@study_action
def send(request: HttpRequest, study: Study) -> Done | HttpResponse:
    """Shows what would be sent, and commits it only if it is still exactly that."""
    currency, wage = study.version.settings.pay.currency, request.POST.get("wage", "").strip()
    run = paying.plan_pay_run(study, read_typed_amount(wage, currency) if wage else None)
    if not run.rows:
        raise InputError(
            "Everyone who has finished is at that wage or above." if wage else "There is nothing to send."
        )
    digest = sha256("".join(sorted(map(json.dumps, run.rows))).encode()).hexdigest()
    if request.POST.get("confirmed") != digest:
        context = {"run": run, "rows": run.rows[:MOST_ROWS_SHOWN], "digest": digest, "wage": wage}
        context |= {"currency": currency, "is_changed": "confirmed" in request.POST}
        return show(request, study, "console/pay_run.html", **context)
    paying.commit_pay_run(study, run)
    paying.wake_recruitment(study)
    verb = "Added" if run.with_fees is None else "Approved"
    text = f"{verb} {study.format_money(run.amount)} in {counted(len(run.rows), 'payment')}."
    return Done(text, reverse("console:pay", args=[study.name]))


@study_action
def go_on(request: HttpRequest, study: Study) -> Done:
    lift_hold(study)
    paying.wake_recruitment(study)
    return Done("Lifted the hold on payments.")


@study_action
def settle(request: HttpRequest, study: Study) -> Done:
    were_paid = chosen(request, "outcome", ("paid", "resend")) == "paid"
    [reference] = paying.settle_payouts(study, [typed(request, "reference")], were_paid=were_paid)
    paying.wake_recruitment(study)
    return Done(f"Settled payout {reference} as {'paid' if were_paid else 'unpaid, to be sent again'}.")


@study_action
def compensate(request: HttpRequest, study: Study) -> Done:
    debts = compensation.find_unreachable(study, [typed(request, "who")])
    text = "Listed a compensation task for a worker."
    if compensation.compensate(study, debts).not_told:
        text += f" {study.marketplace.label} would not pass a message to them; tell them if you can."
    return Done(text)


@study_action
def sheet(request: HttpRequest, study: Study) -> Done:
    with tempfile.TemporaryDirectory() as folder:
        written = write_sheet(study, path := Path(folder) / f"{study.name}-payouts.csv")
        headers = {"Content-Disposition": content_disposition_header(True, path.name)}
        answer = HttpResponse(path.read_bytes(), "text/csv", headers=headers)
    if not written.rows:
        raise InputError("Nobody is owed anything, so there is no sheet.")
    return Done(f"Downloaded a sheet of {counted(written.rows, 'payout')}.", answer)


@study_action
def unmark(request: HttpRequest, study: Study) -> Done:
    amount = unmark_payouts(study, [reference := typed(request, "unmark")])
    paying.wake_recruitment(study)
    owed = study.format_money(amount)
    return Done(f"Undid the mark on {reference}, so {owed} is owed again. Take the mark off your sheet too.")


@study_action
def mark_paid(request: HttpRequest, study: Study) -> Done:
    if not (files := request.FILES.getlist("sheet")):
        raise InputError("Choose the sheet first.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"sheet{Path(str(files[0].name)).suffix[:8]}"
        with path.open("wb") as copy:
            copy.writelines(files[0].chunks())
        try:
            done = mark_sheet_paid(study, path, every_row="all" in request.POST)
        except InputError as error:
            raise InputError(str(error).replace(str(path), str(files[0].name))) from error
    return Done(
        f"Marked {counted(done.rows, 'payout')} as paid, {study.format_money(done.amount)} in all; "
        f"{done.already_paid:,} had been before, and {done.left_unpaid:,} are left unpaid."
        + (f" {done.left_out(study)}" if done.unknown_amount else "")
    )
