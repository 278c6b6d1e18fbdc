"""The shared link of a study, and the signed personal link that stands in for a cookie."""

from uuid import UUID

from django.conf import settings
from django.core.signing import BadSignature, Signer
from django.urls import reverse

from crowdchat.runtime.home import Home
from crowdchat.studies.models import Participation, Study


def _signer() -> Signer:
    return Signer(salt="crowdchat.participation", sep=".")


def token_for(participation: Participation) -> str:
    return _signer().sign(participation.key.hex)


def participation_for(token: str) -> Participation | None:
    try:
        key = UUID(_signer().unsign(token))
    except BadSignature:
        return None
    return Participation.objects.select_related("study", "worker").filter(key=key).first()


def personal_path(participation: Participation) -> str:
    return reverse("recruiting:personal", args=[token_for(participation)])


def site_url() -> str:
    return settings.CROWDCHAT_PUBLIC_URL or Home.from_environment().last_address()


def join_url(study: Study) -> str:
    return site_url() + reverse("recruiting:join", args=[study.name])


def console_image_path(study: Study, image_id: int, size: str = "photo") -> str:
    return reverse("console:image", args=[study.name, image_id, size])
