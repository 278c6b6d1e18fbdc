"""A study on an emulated marketplace, driven one step at a time."""

from datetime import timedelta
from decimal import Decimal
from urllib.parse import urlsplit

from bs4 import BeautifulSoup
from django.db.models import F
from django.db.models.functions import Now
from django.test import Client

from crowdchat.payments.adjustments import give_bonus
from crowdchat.payments.queries import money_in, payouts_of
from crowdchat.recruiting.actions.launching import Plan, launch
from crowdchat.recruiting.actions.sync import sync_once
from crowdchat.recruiting.lock import holding
from crowdchat.recruiting.offers import estimate
from crowdchat.recruiting.queries import needing_a_person, submissions_in
from crowdchat.recruiting.status import study_status
from crowdchat.studies.links import participation_for, personal_path, site_url, token_for
from crowdchat.studies.models import Study
from crowdchat.studies.stages import worker_stages_of
from lobby.actions import waiting
from lobby.actions.admission import admit
from tests.support import world

BASE, CHAT = 100, 60  # the listed reward, and the bonus after one chat
PROLIFIC = {"workspace": "emulated", "project": "emulated"}
SETTINGS = {
    "pay__base": "1.00",
    "pay__budget": 5000,
    "pay__per_minute_waiting": 0,
    "chat__turns": 2,
    "chat__expected_seconds": 240,
    "recruit__wave_seconds": 0,
    "recruit__prolific": PROLIFIC | {"stay_minutes": 7},
}
OWN_SETTINGS = {"mturk": {}, "prolific": {"pay__base": "0.40"}}  # Prolific's reward includes the chat
OPERATIONS = {
    "mturk": {
        "pay": "SendBonus",
        "look": "ListBonusPayments",
        "approve": "ApproveAssignment",
        "create": "CreateHIT",
    },
    "prolific": {
        "pay": "pay_bonuses",
        "look": "get_submission",
        "approve": "move_submission",
        "create": "create_study",
    },
}


def visit(url, form=None):
    """Through the real views, and never with a cookie."""
    path = urlsplit(url)._replace(scheme="", netloc="").geturl()
    client = Client(enforce_csrf_checks=True, HTTP_HOST="127.0.0.1")
    return client.get(path) if form is None else client.post(path, form)


class Market:
    def __init__(self, name, emulator, folder, listed=True, **settings):
        self.name, self.emulator, self.books = name, emulator, emulator.books
        self.books.bonus_delay, self.folder = timedelta(), folder
        self.study = world.make_study(
            folder, launch=False, recruit__marketplace=name, **(SETTINGS | OWN_SETTINGS[name] | settings)
        )
        self.workers = 0
        if listed:
            self.give_go_ahead()
            assert self.sync() is None

    def beside(self):
        """Another study of the same account."""
        return Market(self.name, self.emulator, self.folder)

    def give_go_ahead(self, stage=0, fee_rate=None):
        study = Study.objects.get(pk=self.study.pk)
        service = study.version.settings.recruit.chosen
        chosen, rate = (
            worker_stages_of(study.version)[stage],
            Decimal(fee_rate or ("0.2" if self.name == "mturk" else "0.4")),
        )
        launch(Plan(study, service, site_url(), [chosen], [estimate(study, chosen, rate)], rate))
        self.study.refresh_from_db()

    def sync(self, rounds=1):
        """As if each round came after every wait had run out. Returns the last one's error."""
        for _ in range(rounds):
            payouts_of(self.study).update(due_at=Now())
            self.submissions.exclude(decision_due_at=None).update(decision_due_at=Now())
            with holding(self.study.pk) as recruitment:
                error = sync_once(recruitment)
        return error

    def age(self, **span):
        """Let time pass, for the emulator and for our records of it."""
        self.books.ahead += (gone := timedelta(**span))
        payouts_of(self.study).update(
            **{name: F(name) - gone for name in ("created_at", "first_tried_at", "last_tried_at")}
        )
        self.submissions.update(created_at=F("created_at") - gone, missing_since=F("missing_since") - gone)

    def fail(self, operation, *kinds):
        self.emulator.faults.plan(OPERATIONS[self.name].get(operation, operation), *kinds)

    def calls(self, operation):
        return self.emulator.calls[OPERATIONS[self.name].get(operation, operation)]

    @property
    def submissions(self):
        return submissions_in(self.study)

    @property
    def money(self):
        return vars(money_in(Study.objects.get(pk=self.study.pk)))

    @property
    def status(self):
        return study_status(Study.objects.get(pk=self.study.pk)).as_json()

    @property
    def matters(self):
        return list(map(vars, needing_a_person(Study.objects.get(pk=self.study.pk))))

    @property
    def listings(self):
        return self.books.hits if self.name == "mturk" else self.books.studies

    @property
    def free(self):
        return sum(task.places for task in self.books.tasks_for("ANYONE"))

    def accept(self, worker=None):
        self.workers += 1
        worker = worker or f"A{self.study.pk}W{self.workers}"
        return self.books.accept(worker, self.books.tasks_for(worker)[0].id)

    def link(self, place):
        return self.books.address_of(place.listing, place)

    def start(self, place=None):
        place = place or self.accept()
        started = visit(self.link(place), {})
        assert started.status_code == 302, started.text
        participation = participation_for(started["Location"].split("/")[2])
        participation.place, participation.name = place, place.worker
        return participation

    def enrol(self, place=None):
        participation = self.start(place)
        for form in ({"consent": "yes"}, {"step": "quiz"}):
            visit(personal_path(participation), form)
        participation.refresh_from_db()
        admit(token_for(participation))
        return participation

    def chat(self, *pair, thanked=True):
        """Two workers, who have each had one more chat.

        On Prolific the reward covers it, so they are given a bonus, and both marketplaces pay alike.
        """
        pair = pair or (self.enrol(), self.enrol())
        world.rejoin(*(each.pk for each in pair))
        world.complete_chat(self.study, [each.pk for each in pair])
        for each in pair if thanked and self.name == "prolific" else ():
            give_bonus(each, CHAT, "Thank you")
        return pair

    def last_page(self, participation):
        return BeautifulSoup(visit(personal_path(participation)).text, "html.parser")

    def hand_in(self, *participations):
        """Finish, and press the last page's button."""
        for each in participations:
            if each.stage == "chat" and hasattr(each, "attendance"):
                waiting.finish(each.pk)
            way = self.last_page(each).find(id="way-back")
            if self.name == "mturk":
                assert way["action"] == f"{self.books.worker_site}/mturk/externalSubmit"
                self.books.hand_in("", {field["name"]: field["value"] for field in way.select("input")})
            else:
                self.books.complete(
                    each.name, way["href"].removeprefix(f"{self.books.worker_site}/submissions/complete?cc=")
                )
        return participations

    def submit_unseen(self, place):
        """Hand in without our last page."""
        if self.name == "mturk":
            self.books.hand_in("", {"assignmentId": place.id, "code": "made up"})
        else:
            self.books.complete(place.worker, "")

    def worked(self):
        """Two workers who chatted once and handed it in."""
        return self.hand_in(*self.chat())

    def received(self, *participations):
        return [self.books.received()[each.name] for each in participations]

    def take_compensation(self, worker):
        [task] = [each for each in self.books.tasks_for(worker) if each.title.startswith("Payment")]
        form = BeautifulSoup(visit(self.link(self.books.accept(worker, task.id))).text, "html.parser").form
        self.books.hand_in("", {field["name"]: field["value"] for field in form.select("input")})
