"""A worker's way in and out: start, consent, the quiz, and the completion code."""

import secrets
from collections.abc import Sequence

from django.db import transaction

from crowdchat.errors import Refusal
from crowdchat.runtime.clock import database_now
from crowdchat.studies.models import Participation, Study, StudyVersion, Worker
from crowdchat.studies.queries import stage_for_newcomers
from crowdchat.studies.stages import stage_named

Step, Outcome = Participation.Step, Participation.Outcome
_CODE_ALPHABET = "BCDFGHJKLMNPQRSTVWXZ23456789"  # nothing that is misread, and no words


def resumable(study: Study, worker_id: str, assignment_id: str) -> Participation | None:
    """A worker id alone is too easy to guess, so resuming takes the assignment id as well."""
    if not (worker_id and assignment_id):
        return None
    return study.participations.filter(worker__external_id=worker_id, assignment_id=assignment_id).last()


@transaction.atomic
def start_participation(study: Study, worker_id: str = "", assignment_id: str = "") -> Participation:
    worker = None
    if worker_id:
        Worker.objects.get_or_create(external_id=worker_id)
        worker = Worker.objects.select_for_update(no_key=True).get(external_id=worker_id)
        if earlier := resumable(study, worker_id, assignment_id):
            return earlier
    if (stage := stage_for_newcomers(study, worker)) is None:
        raise Refusal("not_open", why_not_admitted(study, worker))
    return study.participations.create(
        worker=worker or Worker.objects.create(), assignment_id=assignment_id, stage=stage.name
    )


@transaction.atomic
def start_next_stage(finished: Participation) -> Participation:
    """The same worker goes on, so that they are never given their own conversations to judge."""
    worker, study = Worker.objects.select_for_update(no_key=True).get(pk=finished.worker_id), finished.study
    newest = study.participations.filter(worker=worker).latest("pk")
    if newest.step != Step.FINISHED or (stage := stage_for_newcomers(study, worker)) is None:
        return newest
    return study.participations.create(worker=worker, assignment_id=finished.assignment_id, stage=stage.name)


def why_not_admitted(study: Study, worker: Worker | None = None) -> str:
    if worker and study.participations.filter(worker=worker).exists():
        return (
            "You have already started this study, and it has nothing new for you. To go on or to see "
            "your code, open the page that you started on, from your open tabs or your history."
        )
    return {
        Study.State.DRAFT.value: "This study has not opened yet. Please come back later.",
        Study.State.PAUSED.value: "This study is paused for now. Please come back later.",
        Study.State.CLOSED.value: "This study has closed. Thank you for your interest.",
    }.get(study.state, "This study has no work for you just now. There may be more later.")


@transaction.atomic
def answer_consent(participation_id: int, shown: StudyVersion, *, agreed: bool) -> None:
    participation = _lock(participation_id)
    if participation.step != Step.CONSENT:
        return
    if not agreed:
        _finish(participation, Outcome.NO_CONSENT)
        return
    participation.step = Step.QUIZ
    participation.consent_version = shown
    participation.consented_at = database_now()
    participation.save()


def reconsider_consent(participation_id: int) -> None:
    """A slip of the finger must not cost a worker the study."""
    declined = Participation.objects.filter(pk=participation_id, outcome=Outcome.NO_CONSENT)
    declined.update(step=Step.CONSENT, outcome="", finished_at=None)


@transaction.atomic
def answer_quiz(participation_id: int, shown: StudyVersion, answers: Sequence[str]) -> None:
    """Sending the same answers again, as a double click does, costs no attempt."""
    participation = _lock(participation_id)
    attempt = {"version": shown.number, "answers": list(answers)}
    if participation.step != Step.QUIZ or attempt in participation.quiz_attempts[-1:]:
        return
    quiz = stage_named(participation.stage).briefing(shown).quiz
    participation.quiz_attempts.append(attempt)
    if list(answers) == [question.answer for question in quiz.questions]:
        participation.step = Step.WORKING
    elif len(participation.quiz_attempts) >= quiz.attempts:
        _finish(participation, Outcome.FAILED_QUIZ)
    participation.save()


def finish_participation(participation_id: int, outcome: Participation.Outcome) -> None:
    """Issue the completion code. A stage calls this, in its own transaction."""
    participation = _lock(participation_id)
    if participation.step != Step.FINISHED:
        participation.completion_code = "".join(secrets.choice(_CODE_ALPHABET) for _ in range(10))
        _finish(participation, outcome)


def _lock(participation_id: int) -> Participation:
    return Participation.objects.select_for_update(no_key=True).get(pk=participation_id)


def _finish(participation: Participation, outcome: Participation.Outcome) -> None:
    participation.step = Step.FINISHED
    participation.outcome = outcome
    participation.finished_at = database_now()
    participation.save()
