"""The pages before and after a stage: preview, consent, instructions and quiz, completion code."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from crowdchat.errors import Refusal
from crowdchat.payments.money import format_money
from crowdchat.payments.queries import earned_by
from crowdchat.studies.access import personal_view, worker_view
from crowdchat.studies.actions import entry
from crowdchat.studies.links import personal_path
from crowdchat.studies.models import Participation, Study, StudyVersion
from crowdchat.studies.queries import stage_for_newcomers
from crowdchat.studies.stages import all_stages, stage_named

Step = Participation.Step
MAX_ID_CHARACTERS = 200


@worker_view
def join(request: HttpRequest, name: str) -> HttpResponse:
    """Looking creates nothing, so link previews and crawlers start no participation."""
    study = Study.objects.filter(name=name).first()
    ids = [request.GET.get(key, "").strip() for key in ("worker", "assignment")]
    if study is None or any(len(id) > MAX_ID_CHARACTERS or not id.isprintable() for id in ids):
        return render(request, "404.html", status=404)
    if participation := entry.resumable(study, *ids):
        return redirect(personal_path(participation))
    stage = stage_for_newcomers(study)
    refusal = "" if stage else entry.why_not_open(study)
    if request.method == "POST":
        try:
            return redirect(personal_path(entry.start_participation(study, *ids)))
        except Refusal as refused:
            refusal = refused.message
    facts = (stage or all_stages()[0]).facts(study.version)
    context = page_context(study) | {"facts": facts, "refusal": refusal, "worker_id": ids[0]}
    return render(request, "studies/preview.html", context, status=409 if request.method == "POST" else 200)


@personal_view
def personal(request: HttpRequest, participation: Participation) -> HttpResponse:
    if participation.step == Step.WORKING:
        if request.method == "POST":  # a form sent twice, or from an old tab
            return redirect(request.path)
        return stage_named(participation.stage).page(request, participation)
    context = page_context(participation.study) | {"participation": participation}
    if participation.step == Step.FINISHED:
        if "reconsider" in request.POST:
            entry.reconsider_consent(participation.pk)
            return redirect(request.path)
        pay = participation.study.version.settings.pay
        earned = earned_by(participation.pk)
        context["earned"] = format_money(earned, pay.currency) if earned or pay.is_paid else ""
        return render(request, "studies/finished.html", context)
    if stage_for_newcomers(participation.study) is None:
        context["refusal"] = entry.why_not_open(participation.study)
    return (_consent if participation.step == Step.CONSENT else _quiz)(request, participation, context)


def page_context(study: Study) -> dict[str, Any]:
    return {"study": study, "version": study.version, "settings": study.version.settings}


def _consent(request: HttpRequest, participation: Participation, context: dict[str, Any]) -> HttpResponse:
    if request.method != "POST":
        return render(request, "studies/consent.html", context)
    if request.POST.get("consent") in ("yes", "no"):
        shown = _version_shown(request, participation.study)
        entry.answer_consent(participation.pk, shown, agreed=request.POST["consent"] == "yes")
    return redirect(request.path)


def _quiz(request: HttpRequest, participation: Participation, context: dict[str, Any]) -> HttpResponse:
    quiz = participation.study.version.settings.quiz
    attempts = participation.quiz_attempts
    chosen = attempts[-1]["answers"] if attempts else []
    if request.method == "POST":
        if request.POST.get("step") != Step.QUIZ:
            return redirect(request.path)
        shown = _version_shown(request, participation.study)
        chosen = [
            {str(place): choice for place, choice in enumerate(question.choices)}.get(
                request.POST.get(f"q{n}", "")
            )
            for n, question in enumerate(quiz.questions)
        ]
        if shown.settings.quiz.questions != quiz.questions:
            chosen, context["problem"] = (
                [],
                "The questions changed while you were reading. Please answer again.",
            )
        elif None in chosen:
            context["problem"] = "Please answer every question."
        else:
            entry.answer_quiz(participation.pk, participation.study.version, chosen)
            return redirect(request.path)
    context["questions"] = list(zip(quiz.questions, [*chosen, *[None] * len(quiz.questions)], strict=False))
    context["attempts_left"] = max(1, quiz.attempts - len(attempts))
    return render(request, "studies/quiz.html", context)


def _version_shown(request: HttpRequest, study: Study) -> StudyVersion:
    number = request.POST.get("version", "")
    shown = study.versions.filter(number=number).first() if number.isdecimal() and len(number) < 10 else None
    return shown or study.version
