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
from crowdchat.studies.models import Participation, Study, StudyVersion, Worker
from crowdchat.studies.queries import stage_for_newcomers
from crowdchat.studies.stages import stage_named, worker_stages_of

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
    known = Worker.objects.filter(external_id=ids[0]).first() if ids[0] else None
    stage = stage_for_newcomers(study, known)
    refusal = "" if stage else entry.why_not_admitted(study, known)
    if request.method == "POST":
        try:
            return redirect(personal_path(entry.start_participation(study, *ids)))
        except Refusal as refused:
            refusal = refused.message
    stage = stage or worker_stages_of(study.version)[0]
    context = page_context(study, stage.name) | {
        "facts": stage.facts(study.version),
        "refusal": refusal,
        "worker_id": ids[0],
    }
    return render(request, "studies/preview.html", context, status=409 if request.method == "POST" else 200)


@personal_view
def personal(request: HttpRequest, participation: Participation) -> HttpResponse:
    if participation.step == Step.WORKING:
        if request.method == "POST":  # a form sent twice, or from an old tab
            return redirect(request.path)
        return stage_named(participation.stage).page(request, participation)
    context = page_context(participation.study, participation.stage) | {"participation": participation}
    if participation.step == Step.FINISHED:
        if "reconsider" in request.POST:
            entry.reconsider_consent(participation.pk)
            return redirect(request.path)
        if participation.completion_code:
            if "next_stage" in request.POST:
                return redirect(personal_path(entry.start_next_stage(participation)))
            context |= _more_work(participation)
        pay = participation.study.version.settings.pay
        earned = earned_by(participation.pk)
        context["earned"] = format_money(earned, pay.currency) if earned else ""
        return render(request, "studies/finished.html", context)
    study = participation.study
    if study.state != Study.State.OPEN or not stage_named(participation.stage).needs_workers(study):
        context["refusal"] = entry.why_not_admitted(study)
    return (_consent if participation.step == Step.CONSENT else _quiz)(request, participation, context)


def page_context(study: Study, stage: str) -> dict[str, Any]:
    briefing = stage_named(stage).briefing(study.version)
    return {
        "study": study,
        "version": study.version,
        "settings": study.version.settings,
        "briefing": briefing,
    }


def _more_work(finished: Participation) -> dict[str, Any]:
    study = finished.study
    later = (
        study.participations.filter(worker=finished.worker, pk__gt=finished.pk)
        .exclude(step=Step.FINISHED)
        .last()
    )
    stage = stage_named(later.stage) if later else stage_for_newcomers(study, finished.worker)
    return {"more": stage.briefing(study.version), "facts": stage.facts(study.version)} if stage else {}


def _consent(request: HttpRequest, participation: Participation, context: dict[str, Any]) -> HttpResponse:
    if request.method != "POST":
        return render(request, "studies/consent.html", context)
    if request.POST.get("consent") in ("yes", "no"):
        shown = _version_shown(request, participation.study)
        entry.answer_consent(participation.pk, shown, agreed=request.POST["consent"] == "yes")
    return redirect(request.path)


def _quiz(request: HttpRequest, participation: Participation, context: dict[str, Any]) -> HttpResponse:
    quiz = context["briefing"].quiz
    attempts = participation.quiz_attempts
    chosen = attempts[-1]["answers"] if attempts else []
    if request.method == "POST":
        if request.POST.get("step") != Step.QUIZ:
            return redirect(request.path)
        shown, stage = _version_shown(request, participation.study), stage_named(participation.stage)
        chosen = [
            {str(place): choice for place, choice in enumerate(question.choices)}.get(
                request.POST.get(f"q{n}", "")
            )
            for n, question in enumerate(quiz.questions)
        ]
        if not stage.is_used(shown) or stage.briefing(shown).quiz.questions != quiz.questions:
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
