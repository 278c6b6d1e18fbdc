"""What the researcher should do next."""

from crowdchat.marketplaces.registry import WITHOUT_API
from crowdchat.payments.queries import ledger_of, total, unpaid
from crowdchat.recruiting.actions.paying import payments_ready
from crowdchat.runtime.terminal import counted
from crowdchat.studies import pipeline
from crowdchat.studies.models import Study
from crowdchat.studies.results import NextStep, StudyStatus
from crowdchat.studies.stages import worker_stages_of


def next_step(study: Study, status: StudyStatus) -> NextStep:
    if status.hold:
        return NextStep("pay", f"{status.hold}.", f"crowdchat pay {study.name}")
    step = next((each for each in status.pipeline if each.state != pipeline.DONE), None)
    launch = f"crowdchat study launch {study.name}"
    if step is None or study.state == Study.State.CLOSED:
        return _winding_up(study, status)
    if step.state == pipeline.STOPPED:
        return NextStep("mend", f"The stage {step.stage} cannot go on: {step.problem}.")
    if study.state == Study.State.DRAFT:
        return NextStep("launch", "Look through what workers will see, and launch the study.", launch)
    if study.state == Study.State.PAUSED:
        text = "The study is paused, and goes on when you resume it."
        return NextStep("resume", text, f"crowdchat study resume {study.name}")
    if step.state == pipeline.READY:
        text = f"The stage {step.stage} is ready. It spends money, so it waits for your go-ahead."
        return NextStep("launch", text, launch)
    if trouble := status.recruiting.problem or status.recruiting.note:
        return NextStep("mend", f"{trouble}.")
    return _to_decide(status) or NextStep("wait", _while_running(study, step.stage, status))


def _to_decide(status: StudyStatus) -> NextStep | None:
    if commands := [each.command for each in status.needs_a_person if each.command]:
        return NextStep("pay", f"Decide about {counted(len(commands), 'payment')}.", commands[0])
    return None


def _while_running(study: Study, name: str, status: StudyStatus) -> str:
    stage = next((each for each in worker_stages_of(study.version) if each.name == name), None)
    if stage is None:
        return f"Nothing to do: the stage {name} runs by itself while the server is up."
    text = f"The stage {name} is taking workers while the server is up."
    if not study.marketplace.has_api:
        text = f"Share the link: the stage {name} is taking workers while the server is up."
    if status.by_stage[name].get("target", 0) is None and status.stages[1:]:
        text += " It has no target, so the later stages begin only once you set one."
    return text


def _winding_up(study: Study, status: StudyStatus) -> NextStep:
    if study.state != Study.State.CLOSED:
        text = "Every stage is done. Close the study, or raise a target to collect more."
        return NextStep("close", text, f"crowdchat study close {study.name}")
    if study.purpose == Study.Purpose.RESEARCH and (advice := _to_decide(status) or _to_pay(study, status)):
        return advice
    if rejected := status.rejected_work:
        text = f"Decide whether the work of {counted(len(rejected), 'rejected worker')} stays in the data."
        return NextStep("review", text, rejected[0].command)
    if not study.dataset.usable_conversations().exists():
        return NextStep("wait", "The study is over, and has no complete conversation to release.")
    text = "The study is over. Its dataset and tables are ready to be released."
    return NextStep("release", text, f"crowdchat release {study.name} --out {study.name}-release")


def _to_pay(study: Study, status: StudyStatus) -> NextStep | None:
    if not (owed := status.money.outstanding):
        return None
    text = f"Workers are still owed {study.format_money(owed)}"
    pay = f"crowdchat pay {study.name}"
    by_link = ledger_of(study).filter(participation__worker__marketplace__in=WITHOUT_API)
    if total(by_link.filter(line=None)) > 0:
        return NextStep("pay", f"{text}.", f"{pay} --sheet payouts.csv")
    if total(unpaid(by_link)) > 0:
        return NextStep("pay", f"{text}, on a sheet. Pay it, and record that with `{pay} --mark-paid FILE`.")
    if payments_ready(study):
        return NextStep("pay", f"{text}.", pay)
    return NextStep(
        "wait", f"{text}. The server pays each once they have submitted, and bonuses take a while to show."
    )
