"""The shared link of a study, and the signed personal link that stands in for a cookie."""

from uuid import UUID

from django.conf import settings
from django.core.signing import BadSignature, Signer
from django.db import connection
from django.urls import reverse

from crowdchat.runtime.db.rows import select_list, take
from crowdchat.runtime.home import Home
from crowdchat.studies.models import Participation, Study, StudyVersion, Worker

_OPEN = f"""
    SELECT {select_list(them=Participation, worker=Worker, study=Study, version=StudyVersion)}
    FROM {Participation._meta.db_table} them
    JOIN {Worker._meta.db_table} worker ON worker.id = them.worker_id
    JOIN {Study._meta.db_table} study ON study.id = them.study_id
    CROSS JOIN LATERAL (
        SELECT * FROM {StudyVersion._meta.db_table} WHERE study_id = study.id ORDER BY number DESC LIMIT 1
    ) version
    WHERE them.key = %s
"""


def _signer() -> Signer:
    return Signer(salt="crowdchat.participation", sep=".")


def token_for(participation: Participation) -> str:
    return _signer().sign(participation.key.hex)


def key_in(token: str) -> UUID | None:
    try:
        return UUID(_signer().unsign(token))
    except BadSignature:
        return None


def participation_for(token: str) -> Participation | None:
    """With its worker, its study and the settings in force, which every page of a worker's needs."""
    if (key := key_in(token)) is None:
        return None
    with connection.cursor() as cursor:
        if (row := cursor.execute(_OPEN, [key]).fetchone()) is None:
            return None
    participation = take(Participation, values := iter(row))
    participation.worker, participation.study = take(Worker, values), take(Study, values)
    participation.study.version = take(StudyVersion, values)
    participation.study.version.study = participation.study
    return participation


def personal_path(participation: Participation) -> str:
    return reverse("recruiting:personal", args=[token_for(participation)])


def site_url() -> str:
    return settings.CROWDCHAT_PUBLIC_URL or Home.from_environment().last_address()


def join_url(study: Study) -> str:
    return f"{site_url()}/join/{study.name}/"  # reverse() would make a command load every page


def console_image_path(study: Study, image_id: int, size: str = "photo") -> str:
    return reverse("console:image", args=[study.name, image_id, size])
