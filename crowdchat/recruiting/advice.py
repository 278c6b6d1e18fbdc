"""What the researcher should do next."""

from typing import Any

from crowdchat.payments.money import format_money
from crowdchat.runtime.terminal import counted
from crowdchat.studies import pipeline
from crowdchat.studies.models import Study
from crowdchat.studies.stages import worker_stages_of

_COMMANDS = {
    "launch": "study launch {name}",
    "resume": "study resume {name}",
    "close": "study close {name}",
    "pay": "pay {name}",
    "release": "release {name} --out {name}-release",
}


def next_step(study: Study, status: dict[str, Any]) -> dict[str, Any]:
    """`action` is one of the commands' keys, or mend, or wait."""
    action, text = _advice(study, status)
    command = _COMMANDS.get(action)
    return {
        "action": action,
        "text": text,
        "command": command and f"crowdchat {command.format(name=study.name)}",
    }


def describe_pipeline(status: dict[str, Any]) -> list[tuple[str, str]]:
    steps = ", ".join(f"{step['stage']} ({step['state'].replace('_', ' ')})" for step in status["pipeline"])
    command = status["next"]["command"]
    return [("Pipeline", steps), ("Next", status["next"]["text"]), *([("", command)] if command else [])]


def _advice(study: Study, status: dict[str, Any]) -> tuple[str, str]:
    if status["hold"]:
        return "pay", f"{status['hold']}."
    step = next((each for each in status["pipeline"] if each["state"] != pipeline.DONE), None)
    if step is None or study.state == Study.State.CLOSED:
        return _winding_up(study, status)
    if step["state"] == pipeline.STOPPED:
        return "mend", f"The stage {step['stage']} cannot go on: {step['problem']}."
    if study.state == Study.State.DRAFT:
        return "launch", "Look through what workers will see, and launch the study."
    if study.state == Study.State.PAUSED:
        return "resume", "The study is paused, and goes on when you resume it."
    if step["state"] == pipeline.READY:
        return (
            "launch",
            f"The stage {step['stage']} is ready. It spends money, so it waits for your go-ahead.",
        )
    if trouble := status["recruiting"]["problem"] or status["recruiting"]["note"]:
        return "mend", f"{trouble}."
    if status["needs_a_person"]:
        return "pay", f"Decide about {counted(len(status['needs_a_person']), 'payment')}."
    return "wait", _while_running(study, step["stage"], status)


def _while_running(study: Study, name: str, status: dict[str, Any]) -> str:
    stage = next((each for each in worker_stages_of(study.version) if each.name == name), None)
    if stage is None:
        return f"Nothing to do: the stage {name} runs by itself while the server is up."
    text = f"The stage {name} is taking workers while the server is up."
    if status["recruiting"]["marketplace"] == "link":
        text = f"Share the link: the stage {name} is taking workers while the server is up."
    if status[name].get("target", 0) is None and status["stages"][1:]:
        text += " It has no target, so the later stages begin only once you set one."
    return text


def _winding_up(study: Study, status: dict[str, Any]) -> tuple[str, str]:
    if study.state != Study.State.CLOSED:
        return "close", "Every stage is done. Close the study, or raise a target to collect more."
    is_real = study.purpose == Study.Purpose.RESEARCH
    if is_real and ((owed := status["money"]["outstanding"]) or status["needs_a_person"]):
        return "pay", f"Workers are still owed {format_money(owed, status['money']['currency'])}."
    return "release", "The study is over. Its dataset and tables are ready to be released."
