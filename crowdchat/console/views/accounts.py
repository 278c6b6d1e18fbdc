"""Signing in, accounts, and the log."""

import json

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView, PasswordChangeView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse, reverse_lazy
from django.views.decorators.cache import never_cache

from crowdchat.console import accounts, guessing
from crowdchat.console.access import Done, action, chosen, log, page, typed
from crowdchat.console.models import LogEntry
from crowdchat.console.paging import page_of
from crowdchat.console.shell import show

ISSUED, ISSUED_SECONDS = "new-password", 60


class SignIn(LoginView):
    template_name = "console/login.html"

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        guessing.remember_browser(self.request, response := super().form_valid(form))
        return response


@never_cache
def enter(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    user = User.objects.filter(pk=user_id, is_active=True).first()
    response = redirect("console:studies")
    if user and accounts.sign_in_tokens.check_token(user, token):
        login(request, user, "django.contrib.auth.backends.ModelBackend")
        guessing.remember_browser(request, response)
    return response


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    problem = (
        "That form had expired, or cookies are off, so nothing was done. Go back, reload, and try again."
    )
    return render(request, "console/problem.html", {"problem": problem}, status=403)


class ChangePassword(PasswordChangeView):
    template_name = "console/password.html"
    success_url = reverse_lazy("console:accounts")

    def form_valid(self, form: PasswordChangeForm) -> HttpResponse:
        accounts.forget_first_password(self.request.user.get_username())
        log(self.request, "Changed their password.")
        messages.success(self.request, "Your password is changed.")
        return super().form_valid(form)


@page
def account_list(request: HttpRequest) -> HttpResponse:
    issued = request.get_signed_cookie(ISSUED, None, salt=request.user.get_username(), max_age=ISSUED_SECONDS)
    context = {"issued": issued and json.loads(issued), "guessed": guessing.names_being_guessed()}
    response = show(
        request, None, "console/accounts.html", page=page_of(request, User.objects.all()), **context
    )
    if issued:
        response.delete_cookie(ISSUED, request.path)
    return response


@action
def change_account(request: HttpRequest) -> Done:
    verb = chosen(request, "verb", ("add", "reset", "promote", "demote", "remove"))
    name = typed(request, "name")
    if verb == "add":
        role = chosen(request, "role", ("manager", "read-only"))
        password = accounts.add_account(name, is_manager=role == "manager")
        return Done(f"Added the {role} account {name}.", _hand_over(request, name, password))
    user = accounts.find_account(name)
    if verb == "reset":
        password = accounts.reset_account(user)
        return Done(f"Gave {name} a new password.", _hand_over(request, name, password))
    if verb == "remove":
        accounts.remove_account(user)
        return Done(f"Removed the account {name}.", reverse("console:accounts"))
    accounts.set_role(user, is_manager=verb == "promote")
    role = "a manager" if verb == "promote" else "read-only"
    return Done(f"Made {name} {role}.", reverse("console:accounts"))


def _hand_over(request: HttpRequest, name: str, password: str) -> HttpResponse:
    """The next page shows the password once. A cookie takes it there, so the database never holds it."""
    response = redirect(path := reverse("console:accounts"))
    response.set_signed_cookie(
        ISSUED,
        json.dumps([name, password]),
        salt=request.user.get_username(),
        max_age=ISSUED_SECONDS,
        path=path,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Strict",
    )
    return response


@page
def log_entries(request: HttpRequest) -> HttpResponse:
    return show(request, None, "console/log.html", page=page_of(request, LogEntry.objects.all(), 50))
