"""The page on which a worker does one item after another, and its photos."""

from dataclasses import dataclass

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from annotation.actions import leasing
from annotation.kinds.base import Control, Json
from annotation.models import Lease, TaskSet
from annotation.queries import ANSWERED
from crowdchat.corpus.models import Image, Picture
from crowdchat.corpus.serving import describe_image, jpeg_response
from crowdchat.errors import Refusal
from crowdchat.payments.queries import earned_by
from crowdchat.studies.access import personal_view
from crowdchat.studies.links import personal_path, token_for
from crowdchat.studies.models import Participation, Study
from crowdchat.studies.views import page_context


@dataclass(frozen=True)
class Panel:
    photo: str
    description: str
    credit: str
    context: str
    question: str
    controls: list[tuple[Control, str]]  # each with what the worker had entered


def work_page(request: HttpRequest, participation: Participation) -> HttpResponse:
    task_set = _task_set(participation)
    return _render(request, participation, task_set, leasing.lease_item(task_set, participation))


@personal_view
def answer(request: HttpRequest, participation: Participation, lease_id: int) -> HttpResponse:
    lease = get_object_or_404(participation.leases, pk=lease_id)
    if request.method == "POST" and "skip" in request.POST:
        leasing.give_back(lease.pk)
    elif request.method == "POST":
        task_set = _task_set(participation)
        try:
            leasing.submit_answer(task_set, lease.pk, request.POST.dict())
        except Refusal as refusal:
            return _render(request, participation, task_set, lease, refusal.message)
    return redirect(personal_path(participation))


@personal_view
def finish(request: HttpRequest, participation: Participation) -> HttpResponse:
    if request.method == "POST" and participation.step == Participation.Step.WORKING:
        _task_set(participation)
        leasing.finish(participation)
    return redirect(personal_path(participation))


@personal_view
def photo(request: HttpRequest, participation: Participation, lease_id: int, place: int) -> HttpResponse:
    panels = _in_order(get_object_or_404(participation.leases.select_related("item"), pk=lease_id))
    if place >= len(panels):
        raise Http404
    return jpeg_response(get_object_or_404(Picture, images=panels[place]["image"]).path)


def _task_set(participation: Participation) -> TaskSet:
    return get_object_or_404(participation.study.task_sets, name=participation.stage)


def _in_order(lease: Lease) -> list[Json]:
    panels: list[Json] = lease.item.panels
    return [panels[option] for option in lease.order] if len(panels) > 1 else panels


def _render(
    request: HttpRequest,
    participation: Participation,
    task_set: TaskSet,
    lease: Lease | None,
    refusal: str = "",
) -> HttpResponse:
    token, pay = token_for(participation), participation.study.version.settings.pay
    settings = task_set.settings_in(lease.version) if lease else task_set.settings
    context = page_context(participation.study, participation.stage) | {
        "participation": participation,
        "token": token,
        "lease": lease,
        "refusal": refusal,
        "answered": participation.leases.filter(state__in=ANSWERED).count(),
        "earned": earned_by(participation.pk),
        "per_item": pay.show(settings.per_item) if settings.per_item else "",
        "base_to_earn": 0 if participation.took_part else participation.base_reward,
        "items_for_base": settings.items_for_base,
        "is_paused": participation.study.state == Study.State.PAUSED,
    }
    if lease:
        controls = task_set.kind.controls(settings, lease.sheet, task_set.form_inputs)
        shown = _in_order(lease)
        images = Image.objects.in_bulk([panel["image"] for panel in shown])
        context["panels"] = [
            Panel(
                photo=reverse("annotation:photo", args=[token, lease.pk, place]),
                description=describe_image(image.name, image.caption, image.tags),
                credit=", ".join(filter(None, [image.credit, image.licence])),
                context=panel["context"],
                question=panel["question"],
                controls=[
                    (each, request.POST.get(each.name, "")) for each in controls if each.panel == place
                ],
            )
            for place, (panel, image) in enumerate((panel, images[panel["image"]]) for panel in shown)
        ]
    return render(request, "annotation/page.html", context, status=422 if refusal else 200)
