"""Making and changing a study: its uploads and its settings."""

import re
import shutil
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse

from crowdchat.console import folders
from crowdchat.console.access import Done, action, chosen, is_script, page, typed
from crowdchat.console.errands import SETUP
from crowdchat.console.form import apply_form, first_text, groups_in
from crowdchat.console.shell import show
from crowdchat.corpus.images.samples import write_sample_images
from crowdchat.corpus.models import Dataset
from crowdchat.corpus.queries import find_dataset
from crowdchat.corpus.text import MEGABYTE, storable
from crowdchat.errors import InputError
from crowdchat.runtime.errands import ask_for, errands_of
from crowdchat.runtime.terminal import counted
from crowdchat.studies.models import Study
from crowdchat.studies.settings import name_from

SKIPPED_SHOWN = 5


@action
def new_study(request: HttpRequest) -> Done:
    name, dataset = name_from(typed(request, "name")), storable(request.POST.get("dataset", ""))
    folder, text = folders.folder_of(name), first_text(name, dataset and find_dataset(dataset).name)
    if folder.exists() or any(each.objects.filter(name=name).exists() for each in (Study, Dataset)):
        raise InputError(f'A study or a dataset is named "{name}" already; choose another name.')
    folder.mkdir(parents=True, exist_ok=True)
    (folder / folders.STUDY_FILE).write_text(text, encoding="utf-8")
    return Done(f"Began the study {name}.", reverse("console:setup", args=[name]))


@page
def setup(request: HttpRequest, name: str) -> HttpResponse:
    return _page(request, name, _draft(name))


@action
def save(request: HttpRequest, name: str) -> Done | HttpResponse:
    """A form with a mistake comes back as it was filled in."""
    text = _editable_draft(name)
    if request.POST.get("based_on") != _revision(name):
        return _page(
            request,
            name,
            text,
            "Somebody else has saved meanwhile, and this is their version. Make your change again.",
        )
    is_file = "text" in request.POST
    text = storable(request.POST["text"]).replace("\r\n", "\n") if is_file else apply_form(text, request.POST)
    try:
        file = folders.read_draft(name, text)
        if not (file.settings.dataset or file.images.exists()):
            raise InputError(
                f'There is no "{file.settings.images}" among the files yet; upload photos first.'
            )
    except InputError as error:
        return _page(request, name, text, str(error), shows_file=is_file)
    ask_for(SETUP, name, text=text)
    return Done("Submitted the set-up.", reverse("console:setup", args=[name]))


@action
def upload(request: HttpRequest, name: str) -> Done:
    _editable_draft(name)
    if "samples" in request.POST:
        write_sample_images(folders.folder_of(name) / folders.IMAGES / "samples")
        return _stored(request, name, "Added the sample photos.")
    if not (files := request.FILES.getlist("files")):
        raise InputError("Choose some files first.")
    for file in (each for each in files if (each.size or 0) > folders.MAX_UPLOAD_BYTES):
        raise InputError(f"{file.name} is larger than {folders.MAX_UPLOAD_BYTES // MEGABYTE} MB; split it.")
    stored, skipped = folders.store_uploads(
        name, [(str(each.name), each.file) for each in files if each.file]
    )
    text = f"Uploaded {counted(stored, 'file')}."
    if skipped:
        text += (
            f" Left out {len(skipped):,}, as neither a photo nor a table: "
            f"{', '.join(skipped[:SKIPPED_SHOWN])}."
        )
    return _stored(request, name, text)


@action
def remove(request: HttpRequest, name: str) -> Done:
    _editable_draft(name)
    if "draft" in request.POST:
        if Study.objects.filter(name=name).exists() or any(
            each.is_unfinished for each in errands_of(name, SETUP)[:1]
        ):
            raise InputError("This study has been created, so it can be closed but not discarded.")
        shutil.rmtree(folders.folder_of(name))
        errands_of(name, SETUP).delete()
        return Done(f"Discarded the draft {name}.", reverse("console:studies"))
    what = chosen(request, "file", [folders.IMAGES, *folders.uploads_in(name)["tables"]])
    folders.remove_upload(name, what)
    return _stored(request, name, f"Removed {what}.")


def _stored(request: HttpRequest, name: str, text: str) -> Done:
    answer = HttpResponse(text, "text/plain; charset=utf-8")
    return Done(text, answer if is_script(request) else reverse("console:setup", args=[name]))


def _draft(name: str) -> str | None:
    """The text that the form starts from; None for a study whose file is kept elsewhere."""
    study, file = (
        Study.objects.filter(name=name).first(),
        folders.studies_folder() / name / folders.STUDY_FILE,
    )
    saved = errands_of(name, SETUP)
    if not file.exists():
        if study is None:
            raise Http404
        return None
    if study and not saved.filter(arguments__text=study.version.text).exists():
        return None
    newest = saved.first()
    return str(newest.arguments["text"]) if newest else file.read_text(encoding="utf-8")


def _editable_draft(name: str) -> str:
    if (text := _draft(name)) is None:
        raise InputError(
            "This study was last set up from a file; change that, and apply it with the command line."
        )
    return text


def _revision(name: str) -> str:
    return str(errands_of(name, SETUP).values_list("pk", flat=True).first() or 0)


def _page(
    request: HttpRequest, name: str, text: str | None, problem: str = "", *, shows_file: bool = False
) -> HttpResponse:
    study = Study.objects.filter(name=name).first()
    context: dict[str, Any] = {"name": name, "text": text, "problem": problem, "shows_file": shows_file}
    if text is not None:
        context |= {"uploads": folders.uploads_in(name), "errand": errands_of(name, SETUP).first()}
        context |= {"revision": _revision(name), "most_bytes": folders.MAX_UPLOAD_BYTES}
        context["groups"] = groups = [] if shows_file else groups_in(text)
        named = re.findall(r"\w+(?:\.\w+)+", problem)
        context["faulty"] = [field for group in groups for field in group.fields if field.key in named]
    response = show(request, study, "console/setup.html", **context)
    response.status_code = 422 if problem else 200
    return response
