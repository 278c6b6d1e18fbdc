"""Researchers' accounts. A manager is what Django calls staff; any other account only reads."""

from typing import Any

from axes.signals import user_locked_out
from axes.utils import reset
from django.contrib.auth.models import User
from django.contrib.auth.signals import user_logged_in
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core.exceptions import ValidationError
from django.db import transaction
from django.dispatch import receiver
from django.urls import reverse

from crowdchat.console.guessing import new_password
from crowdchat.console.models import LogEntry
from crowdchat.corpus.queries import unknown_name
from crowdchat.corpus.text import storable
from crowdchat.errors import InputError
from crowdchat.runtime.home import Home

FIRST_USER = "researcher"
PASSWORD_FILE = "console-password"
sign_in_tokens = PasswordResetTokenGenerator()  # a token ends with the account's next sign-in


def create_first_account(home: Home) -> None:
    if not User.objects.exists():
        user = User(username=FIRST_USER, is_staff=True, is_superuser=True)
        user.set_password(home.create_once(PASSWORD_FILE, new_password(FIRST_USER)))
        User.objects.bulk_create([user], ignore_conflicts=True)


def sign_in_path() -> str | None:
    """Signs the first account in, once."""
    user = User.objects.filter(username=FIRST_USER, is_active=True).first()
    return reverse("console:enter", args=[user.pk, sign_in_tokens.make_token(user)]) if user else None


def find_account(name: str) -> User:
    if user := User.objects.filter(username=storable(name)).first():
        return user
    raise unknown_name("account", name, list(User.objects.values_list("username", flat=True)))


def add_account(name: str, *, is_manager: bool) -> str:
    """Returns its password."""
    user = User(username=User.normalize_username(storable(name).strip()), is_staff=is_manager)
    user.set_password(password := new_password(user.username))
    if User.objects.filter(username__iexact=user.username).exists():
        raise InputError(f'An account named "{user.username}" exists; choose another name.')
    try:
        user.full_clean()
    except ValidationError:
        raise InputError("An account's name must be 1 to 150 letters, digits, or @ . + - _.") from None
    user.save()
    return password


def reset_account(user: User) -> str:
    """Lifts a lock-out, ends its sessions, and returns its new password."""
    user.set_password(password := new_password(user.username))
    user.save()
    reset(username=user.username)
    forget_first_password(user.username)
    return password


def forget_first_password(name: str) -> None:
    if name == FIRST_USER:
        (Home.from_environment().path / PASSWORD_FILE).unlink(missing_ok=True)


@transaction.atomic
def set_role(user: User, *, is_manager: bool) -> None:
    if not is_manager:
        _keep_a_manager(user)
    User.objects.filter(pk=user.pk).update(is_staff=is_manager)


@transaction.atomic
def remove_account(user: User) -> None:
    _keep_a_manager(user)
    forget_first_password(user.username)
    user.delete()


def _keep_a_manager(leaving: User) -> None:
    if list(User.objects.filter(is_staff=True, is_active=True).select_for_update()) == [leaving]:
        raise InputError(f'"{leaving.username}" is the only manager; make another one first.')


@receiver(user_logged_in)
def log_sign_in(user: User, **details: Any) -> None:
    LogEntry.objects.create(account=user.username, text="Signed in.")


@receiver(user_locked_out)
def log_lock_out(username: str | None, **details: Any) -> None:
    """Once for each lock-out, and only for a real account, since a name can be a mistyped password."""
    text, name = "A visitor was made to wait, after repeated failures to sign in.", storable(username or "")
    last = LogEntry.objects.filter(account=name).values_list("text", flat=True).last()
    if last != text and User.objects.filter(username=name).exists():
        LogEntry.objects.create(account=name, text=text)
