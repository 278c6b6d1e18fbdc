"""The page on which a worker does one item after another, and its photos."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from annotation.actions import leasing
from annotation.kinds.base import Control, Json, Said, TaskSettings
from annotation.models import Item, Lease, TaskSet
from annotation.queries import ANSWERED, has_made_stay, offered_meanwhile
from crowdchat.corpus.forms import FEEDBACK
from crowdchat.corpus.models import Image, Picture
from crowdchat.corpus.serving import credit_line, describe_image, jpeg_response
from crowdchat.errors import Refusal
from crowdchat.payments.queries import earned_by
from crowdchat.runtime.db.planner import by_index
from crowdchat.studies.access import page_context, personal_view
from crowdchat.studies.links import console_image_path, personal_path, token_for
from crowdchat.studies.models import Participation, Study


@dataclass(frozen=True)
class Photo:
    url: str
    description: str
    credit: str
    label: str


@dataclass(frozen=True)
class Panel:
    photos: list[Photo]
    said: list[Said]
    controls: list[tuple[Control, str]]  # each with what the worker had entered


def work_page(request: HttpRequest, participation: Participation) -> HttpResponse:
    task_set = _task_set(participation)
    return _render(request, participation, task_set, leasing.lease_item(task_set, participation))


def preview_page(request: HttpRequest, visitor: Participation) -> HttpResponse:
    """One of the stage's items; or, before it has any, its form around a photo of the study."""
    task_set, study = _task_set(visitor), visitor.study
    settings, item = task_set.settings, next(iter(by_index(task_set.live_items[:1])), None)
    if item is None and (image := study.dataset.images.exclude(picture=None).first()):
        task, content = task_set.kind.sample_content()
        question = "" if task == "question" else "And does their friend’s question stand here?"
        panel = {"image": image.pk, "context": "A worker’s remark stands here.", "question": question}
        if task == FEEDBACK:
            other = study.dataset.images.exclude(picture=None).last() or image
            panel = {"image": image.pk, "beside": other.pk, "context": "", "question": ""}
        item = Item(task=task, content=content, panels=[panel] * task_set.kind.count_panels(settings))
    context = item_context(visitor, task_set, settings) | {"token": "preview", "answered": 0, "earned": 0}
    if item:
        sheet = item.sheet(list(range(task_set.kind.count_options(item.panels, item.content))))
        photos = [console_image_path(study, pk) for pk in _images_in(item.panels)]
        controls = task_set.kind.controls(settings, sheet, task_set.form_inputs)
        context["lease"] = Lease(pk=0, item=item)
        context["panels"] = panels_of(task_set, item, item.panels, photos, controls, {})
    return render(request, "annotation/page.html", context)


@personal_view
def meanwhile(request: HttpRequest, participation: Participation) -> HttpResponse:
    """For a worker who is waiting for a partner. An item whose time ran out during a chat is still theirs."""
    task_set = offered_meanwhile(participation.study)
    if task_set is None or task_set.name == participation.stage:
        raise Http404
    newest = participation.leases.select_related("item", "version").order_by("pk").last()
    kept = newest if newest and newest.state == Lease.State.EXPIRED else None
    return _render(request, participation, task_set, kept or leasing.lease_item(task_set, participation))


@personal_view
def answer(request: HttpRequest, participation: Participation, lease_id: int) -> HttpResponse:
    lease = get_object_or_404(participation.leases, pk=lease_id)
    task_set = participation.study.task_sets.get(items=lease.item_id)
    if request.method == "POST" and "skip" in request.POST:
        leasing.give_back(lease.pk)
        participation.leases.filter(pk=lease.pk, state=Lease.State.EXPIRED).update(state=Lease.State.SKIPPED)
    elif request.method == "POST":
        try:
            leasing.submit_answer(task_set, lease.pk, request.POST.dict())
        except Refusal as refusal:
            return _render(request, participation, task_set, lease, refusal.message)
    if task_set.name != participation.stage:
        return redirect("annotation:meanwhile", token_for(participation))
    return redirect(personal_path(participation))


@personal_view
def skipped(request: HttpRequest, participation: Participation) -> HttpResponse:
    if request.method == "POST":
        leasing.lease_item(_task_set(participation), participation, skipped=True)
    return redirect(personal_path(participation))


@personal_view
def finish(request: HttpRequest, participation: Participation) -> HttpResponse:
    if request.method == "POST" and participation.step == Participation.Step.WORKING:
        _task_set(participation)
        leasing.finish(participation)
    return redirect(personal_path(participation))


@personal_view
def photo(request: HttpRequest, participation: Participation, lease_id: int, place: int) -> HttpResponse:
    lease = get_object_or_404(participation.leases.select_related("item"), pk=lease_id)
    images = _images_in(_in_order(lease))
    if place >= len(images):
        raise Http404
    return jpeg_response(get_object_or_404(Picture, images=images[place]).path)


def _task_set(participation: Participation) -> TaskSet:
    return get_object_or_404(participation.study.task_sets, name=participation.stage)


def _in_order(lease: Lease) -> list[Json]:
    panels: list[Json] = lease.item.panels
    return [panels[option] for option in lease.order] if len(panels) > 1 else panels


def _images_in(panels: Sequence[Json]) -> list[int]:
    return [panel[key] for panel in panels for key in ("image", "beside") if key in panel]


def _render(
    request: HttpRequest,
    participation: Participation,
    task_set: TaskSet,
    lease: Lease | None,
    refusal: str = "",
) -> HttpResponse:
    token = token_for(participation)
    settings = task_set.settings_in(lease.version) if lease else task_set.settings
    context = item_context(participation, task_set, settings) | {
        "token": token,
        "lease": lease,
        "refusal": refusal,
        "answered": participation.leases.filter(state__in=ANSWERED).count(),
        "earned": earned_by(participation.pk),
    }
    if lease:
        controls = task_set.kind.controls(settings, lease.sheet, task_set.form_inputs)
        shown = _in_order(lease)
        photos = [
            reverse("annotation:photo", args=[token, lease.pk, place])
            for place in range(len(_images_in(shown)))
        ]
        context["panels"] = panels_of(task_set, lease.item, shown, photos, controls, request.POST.dict())
    elif context["is_aside"] or has_made_stay(participation) or leasing.has_run_out_of_work(participation):
        context["reward_to_earn"] = 0
    else:
        context["can_go_back"] = leasing.skipped_on_the_way_to_base(task_set, participation)
    return render(request, "annotation/page.html", context, status=422 if refusal else 200)


def item_context(participation: Participation, task_set: TaskSet, settings: TaskSettings) -> dict[str, Any]:
    pay, stay = participation.study.version.settings.pay, participation.stay
    return page_context(participation.study, task_set.name) | {
        "participation": participation,
        "is_aside": participation.stage != task_set.name,
        "per_item": pay.show(settings.per_item) if settings.per_item else "",
        "reward_name": "reward" if stay else "base reward",
        "reward_to_earn": 0 if participation.took_part and not stay else participation.reward,
        "items_for_reward": stay["units"] if stay else settings.items_for_base,
        "is_paused": participation.study.state == Study.State.PAUSED,
    }


def panels_of(
    task_set: TaskSet,
    item: Item,
    shown: Sequence[Json],
    photos: Sequence[str],
    controls: Sequence[Control],
    entered: Mapping[str, str],
) -> list[Panel]:
    images, urls = Image.objects.in_bulk(_images_in(shown)), iter(photos)

    def photo_of(image: Image, label: str) -> Photo:
        credit = credit_line(image.credit, image.licence)
        description = describe_image(image.name, image.caption, image.tags)
        return Photo(next(urls), description, credit, label if item.task == FEEDBACK else "")

    return [
        Panel(
            photos=[
                photo_of(images[pk], label)
                for pk, label in zip(_images_in([panel]), ("Target", "Shown"), strict=False)
            ],
            said=[line for line in task_set.kind.said(panel, item.content) if line.text],
            controls=[(each, entered.get(each.name, "")) for each in controls if each.panel == place],
        )
        for place, panel in enumerate(shown)
    ]
