"""Every console route is a page, which any account may read, or an action, which only a manager may post."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import wraps
from typing import Any
from urllib.parse import urlsplit

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.cache import add_never_cache_headers
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_safe

from crowdchat.console.models import LogEntry, Tally
from crowdchat.console.repeats import earlier_outcome, form_key
from crowdchat.corpus.text import storable
from crowdchat.errors import InputError
from crowdchat.marketplaces.errors import MarketplaceError
from crowdchat.studies.models import Study

MOST_CHARACTERS = 4000
View = Callable[..., HttpResponseBase]


@dataclass(frozen=True)
class Done:
    text: str  # shown, and logged
    then: str | HttpResponseBase = ""  # a path or an answer; by default, back
    logged: str = ""  # in place of the text, where that must not be kept


def is_manager(request: HttpRequest) -> bool:
    return bool(getattr(request.user, "is_staff", False))


def is_script(request: HttpRequest) -> bool:
    """Whether the page's own script is asking."""
    return "X-Console" in request.headers


def log(request: HttpRequest, text: str, study: str = "", **form: str) -> None:
    LogEntry.objects.create(account=request.user.get_username(), study=study, text=text, **form)


def page(view: View) -> View:
    return _signed_in(require_safe(view))


def action(view: Callable[..., Done | HttpResponseBase]) -> View:
    """A form that is sent twice is acted on once, and both are answered alike."""

    @wraps(view)
    def respond(request: HttpRequest, **route: Any) -> HttpResponseBase:
        name = route.get("name", "")
        if not is_manager(request):
            text = "Your account can only read. Ask a manager to do this, or for a manager's role."
            return _problem(request, 403, text)
        if request.method != "POST":  # as after signing in again
            return redirect(_home_of(name))
        key = "" if is_script(request) else form_key(request)
        with earlier_outcome(request.user.get_username(), key) as earlier:
            if earlier is None:
                return _act(request, name, key, lambda: view(request, **route))
        messages.success(request, earlier.text)
        return redirect(earlier.led_to)

    return _signed_in(respond)


def _act(
    request: HttpRequest, name: str, key: str, view: Callable[[], Done | HttpResponseBase]
) -> HttpResponseBase:
    try:
        done = view()
    except (InputError, MarketplaceError) as error:
        if is_script(request):
            return HttpResponse(str(error), "text/plain; charset=utf-8", status=422)
        messages.error(request, f"{str(error).rstrip('.')}.")
        return redirect(_back(request, name))
    if not isinstance(done, Done):
        return done
    response = redirect(done.then or _back(request, name)) if isinstance(done.then, str) else done.then
    # Without its query, which can hold a search for a worker's id or words.
    led_to = urlsplit(response.get("Location", "")).path
    log(request, done.logged or done.text, name, form_key=key, led_to=led_to)
    Tally.objects.filter(study__name=name).update(is_wanted=True)
    if isinstance(done.then, str):
        messages.success(request, done.text)
    return response


def study_page(view: View) -> View:
    return page(_with_study(view))


def study_action(view: Callable[..., Done | HttpResponseBase]) -> View:
    return action(_with_study(view))


def typed(request: HttpRequest, field: str) -> str:
    text = storable(request.POST.get(field, "")).strip()
    if not 0 < len(text) <= MOST_CHARACTERS:
        raise InputError(f"Fill in the {field}, with at most {MOST_CHARACTERS:,} characters.")
    return text


def chosen(request: HttpRequest, field: str, choices: Collection[str]) -> str:
    if (choice := request.POST.get(field)) is None or choice not in choices:
        raise InputError(f"The form gave no {field} that is known; reload the page and try again.")
    return str(choice)


def _with_study(view: Callable[..., Any]) -> View:
    @wraps(view)
    def respond(request: HttpRequest, name: str, **route: Any) -> Any:
        return view(request, get_object_or_404(Study.objects.select_related("dataset"), name=name), **route)

    return respond


def _signed_in(view: View) -> View:
    @wraps(view)
    def respond(request: HttpRequest, **route: Any) -> HttpResponseBase:
        try:
            response = view(request, **route)
        except Http404:
            text = "There is nothing at this address. It may be mistyped, or replaced by something newer."
            response = _problem(request, 404, text)
        if not response.has_header("Cache-Control"):
            add_never_cache_headers(response)
        return response

    return login_required(respond)


def _problem(request: HttpRequest, status: int, text: str) -> HttpResponse:
    context = {"problem": text, "messages": [] if is_script(request) else messages.get_messages(request)}
    return render(request, "console/problem.html", context, status=status)


def _home_of(name: str) -> str:
    return reverse("console:study", args=[name]) if name else reverse("console:studies")


def _back(request: HttpRequest, name: str) -> str:
    came_from = request.headers.get("Referer", "")
    return came_from if url_has_allowed_host_and_scheme(came_from, {request.get_host()}) else _home_of(name)
