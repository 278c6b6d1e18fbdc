"""Bots that do annotation tasks through the same pages as people: most honest, and some not looking."""

import asyncio
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import httpx
from bs4 import Tag

from crowdchat.rehearsal.client import StudyNotOpen, UnexpectedAnswer, parsed, patient_http
from crowdchat.rehearsal.entry_routes import EntryRoute

SPAMMER_EVERY = 5
UNRELATED_QUALITY = 0.05
MOST_REFUSALS = 20
# Model-written parts of the lines that bots write. One of each makes a line.
_QUESTION = (
    (
        "Did you enjoy",
        "Who showed you",
        "When did you first see",
        "What did you make of",
        "Will you remember",
    ),
    ("it", "all that", "the place", "the whole thing", "that view"),
    ("?", ", really?", ", in the end?", ", do you think?", ", by the way?"),
)
_RESPONSE = (
    ("Yes,", "Not really,", "Good question,", "Of course,", "Hard to say,"),
    ("it was a long day", "I went with a friend", "I would go again", "it took some luck", "I just looked"),
    (".", ", honestly.", ", you know.", ", as it happens.", "!"),
)

Scene = tuple[str, str]  # the remark, and the question if it is shown


@dataclass
class Workforce:
    """What the bots know: how good each text truly is for its scene, from 0 to 1."""

    seed: int
    quality: dict[tuple[Scene, str], float] = field(default_factory=dict)
    hired: int = 0
    answers_acknowledged: int = 0
    spammers: list[str] = field(default_factory=list)

    async def send_wave(self, route: EntryRoute, quiz_answers: Sequence[int], size: int) -> int:
        """Returns how many answers the wave gave."""
        before = self.answers_acknowledged
        async with patient_http() as http:
            if (places := await route.places(http)) is not None:
                size = min(size, places)
            numbers = range(self.hired + 1, self.hired + size + 1)
            self.hired += size
            await asyncio.gather(
                *(_Annotator(self, http, number).work(route, quiz_answers) for number in numbers)
            )
        return self.answers_acknowledged - before


class _Annotator:
    def __init__(self, force: Workforce, http: httpx.AsyncClient, number: int) -> None:
        self.force, self.http = force, http
        self.chance = random.Random(f"{force.seed}:annotator:{number}")
        self.is_spammer = number % SPAMMER_EVERY == 0
        self.habit = self.chance.random() if number % (2 * SPAMMER_EVERY) == 0 else None
        self.leniency = self.chance.gauss(0, 0.07)

    async def work(self, route: EntryRoute, quiz_answers: Sequence[int]) -> None:
        try:
            visit = await route.come(self.http, quiz_answers)
        except StudyNotOpen:
            return
        page, refusals = await self.http.get(visit.link), 0
        while isinstance(form := parsed(page).find(id="task"), Tag):
            address = page.url.join(str(form["action"]))
            page = await self.http.post(address, data=self._fill(form), follow_redirects=True)
            refusals = refusals + 1 if page.status_code == httpx.codes.UNPROCESSABLE_ENTITY else 0
            if refusals > MOST_REFUSALS:
                raise UnexpectedAnswer("a bot could write nothing that the study accepts")
            if not refusals:
                page.raise_for_status()
                self.force.answers_acknowledged += 1
        await self.http.post(f"{visit.link}items/finish/")
        await route.leave(self.http, visit)
        if self.is_spammer:
            self.force.spammers.append(visit.worker)

    def _fill(self, form: Tag) -> Mapping[str, str]:
        entered, ranked = {}, []
        panels = form.select(".task")
        for panel in panels:
            said = {"mine" in turn["class"]: turn.p.get_text() for turn in panel.select(".turn") if turn.p}
            scene = (said.get(False, ""), said.get(True, ""))
            for place, scale in enumerate(panel.select("fieldset")):
                points = scale.select("input")
                judged = self._judge(scene, scale.q.get_text() if scale.q else None, place)
                name, point = str(points[0]["name"]), points[min(len(points) - 1, int(judged * len(points)))]
                entered[name] = str(point["value"])
                ranked.append((-judged, name))
            if ticks := panel.select(".ticks label"):
                entered |= self._tick(scene, ticks)
            for box in panel.select("input:not([type])"):
                entered[str(box["name"])] = self._write(box, form)
        if len(panels) > 1:
            entered = {name: str(place) for place, (_, name) in enumerate(sorted(ranked), 1)}
        return entered

    def _judge(self, scene: Scene, text: str | None, place: int) -> float:
        if self.is_spammer:
            return self.chance.random() if self.habit is None else self.habit
        if text is None:  # nothing is planted here, but honest bots still agree with each other
            truth = random.Random(f"{scene}:{place}").random()
        else:
            truth = self.force.quality.get((scene, text), UNRELATED_QUALITY)
        return max(0.0, truth + self.leniency + self.chance.gauss(0, 0.13))

    def _tick(self, scene: Scene, ticks: Sequence[Tag]) -> dict[str, str]:
        """The tenth that seem the best. Honest bots agree on which those are, but for a few."""
        seems = {
            str(box["name"]): self.chance.random()
            if self.is_spammer
            else random.Random(f"{scene}:{label.get_text()}").random() + self.chance.gauss(0, 0.03)
            for label in ticks
            for box in label.select("input")
        }
        return dict.fromkeys(sorted(seems, key=seems.__getitem__)[: 1 + len(seems) // 10], "on")

    def _write(self, box: Tag, form: Tag) -> str:
        if not box.get("list"):
            return "{} {}{}".format(
                *map(self.chance.choice, _RESPONSE if form.select(".turn.mine") else _QUESTION)
            )
        options = [str(option["value"]) for option in form.select(f"#{box['list']} option")]
        return options[0] if box["name"] == "slot" else self.chance.choice(options[:4])
