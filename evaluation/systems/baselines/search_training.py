"""Training a search retriever: by a triplet loss, and then by improving its policy against the seeker."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from crowdchat.errors import InputError
from evaluation.scoring.recall import rank_percentile
from evaluation.systems.baselines.captioner import Captioner, Seeker, calibrate
from evaluation.systems.baselines.items import Examples
from evaluation.systems.baselines.model_file import ModelFile, prefixed, under
from evaluation.systems.baselines.monitor import Monitor
from evaluation.systems.baselines.searcher import Gallery, Played, Searcher, Searches, first_searches
from evaluation.systems.baselines.seekers import Attributes, descriptions_in, reading_captions
from evaluation.systems.baselines.settings import AttributeSearchSettings, Inputs, SearchSettings
from evaluation.systems.baselines.training import Training
from evaluation.systems.baselines.words import SPECIALS, Vocabulary

POOL = 1024  # images that a batch searches besides its own targets, so a step costs the same in any gallery
SHARPNESS = 20  # of the policy: cosines times this are its logits
IMPROVING_RATE = 0.2  # of the learning rate


def seeker_of(
    model: Searcher, simulator: Captioner | None, examples: Examples, in_order: bool
) -> tuple[Seeker, Tensor]:
    """Whoever gives this model its feedback, and the rows of the targets that they can speak about."""
    rows = np.unique(examples.rows).tolist()
    if speaker := model.attributes or simulator:
        seeker = speaker.as_seeker(examples)
    else:
        seeker, rows = reading_captions(examples, in_order=in_order), sorted(descriptions_in(examples))
    return seeker, torch.tensor(rows, dtype=torch.long, device=model.device)


@torch.no_grad()
def search_for_each(
    model: Searcher,
    simulator: Captioner | None,
    examples: Examples,
    rounds: int,
    seed: int,
    most: int | None = None,
) -> tuple[list[int], Searches, Played]:
    """The gallery's rows, and a search for each of its images. The seed alone decides how those begin."""
    seeker, wanted = seeker_of(model, simulator, examples, in_order=True)
    rows = torch.from_numpy(np.unique(examples.rows)).to(model.device)
    chance = torch.Generator().manual_seed(seed)
    searches = first_searches(torch.arange(len(rows), device=model.device), len(rows), chance)
    searches = searches[torch.randperm(len(rows), generator=chance)]
    searches = searches[torch.isin(rows[searches.targets], wanted)][:most]
    gallery = Gallery(rows, model.embed(examples.features[rows.tolist()]), seeker)
    return rows.tolist(), searches, model.play(gallery, searches, rounds)


def train_searcher(
    inputs: Inputs,
    settings: SearchSettings,
    train: Examples,
    validation: Examples,
    monitor: Monitor,
    simulator: Captioner | None,
) -> Searcher:
    attributes = (
        Attributes.fit(train, settings.attributes) if isinstance(settings, AttributeSearchSettings) else None
    )
    texts = [text for item in train.items for text in item.references]
    texts = ["more and less", *attributes.names] if attributes else texts
    texts += simulator.vocabulary.spellings[len(SPECIALS) :] if simulator else []
    model = Searcher(inputs, settings, Vocabulary.of(texts, settings.vocabulary), train.features.shape[1])
    model.attributes = attributes
    calibrate(model.network.image, train)
    lessons = _Lessons(model, train, *seeker_of(model, simulator, train, in_order=False))
    if len(lessons.targets) < 2:
        raise InputError("A search needs two or more training images that have pictures and captions.")

    def shortfall() -> float | None:
        """Of the mean rank percentile over the rounds, from 100."""
        if len(set(validation.rows.tolist())) < 2:
            return None
        rows, _, played = search_for_each(model, simulator, validation, settings.rounds, settings.seed)
        percentiles = rank_percentile(played.ranks.cpu().numpy(), len(rows))
        return 100 - float(percentiles.mean()) if len(percentiles) else None

    phases = _Phases(monitor)
    if not phases.first_history:
        phases.first_history = Training(model.network, settings, phases).run(
            len(lessons.targets), lessons.loss, shortfall
        )
        phases.begin_second({name: each.clone() for name, each in model.network.state_dict().items()})
    model.network.load_state_dict(phases.first_weights)
    model.figures = {"vocabulary": len(model.vocabulary), "history": phases.first_history}
    shortfalls = {"percentile": shortfall()}
    if settings.policy_epochs:
        gently = {"epochs": settings.policy_epochs, "learning_rate": settings.learning_rate * IMPROVING_RATE}
        model.figures["policy_history"] = Training(
            model.network, settings.model_copy(update=gently), phases
        ).run(len(lessons.targets), partial(lessons.loss, improving=True), shortfall)
        model.unimproved = phases.first_weights
        shortfalls = {"percentile": shortfall(), "before_policy_improvement": shortfalls["percentile"]}
    if found := {name: 100 - value for name, value in shortfalls.items() if value is not None}:
        model.figures["validation"] = found
    return model


class _Lessons:
    def __init__(self, model: Searcher, train: Examples, seeker: Seeker, targets: Tensor) -> None:
        self.model, self.train, self.seeker, self.targets = model, train, seeker, targets
        # People's own captions teach the wordings that a greedy simulator never uses.
        self.captions = [
            (train.places[item.picture], train.places[item.shown], text)
            for item in train.items
            for text in item.references
            if item.shown and not model.attributes
        ]

    def loss(self, chosen: Sequence[int], improving: bool = False) -> Tensor:
        model, settings = self.model, self.model.settings
        own, others = self.targets[list(chosen)], self.targets[torch.randperm(len(self.targets))[:POOL]]
        rows = torch.cat([own, others[~torch.isin(others, own)]])
        gallery = Gallery(rows, model.embed(self.train.features[rows.tolist()]), self.seeker)
        searches = first_searches(torch.arange(len(own), device=model.device), len(rows))
        losses = self._caption_losses(gallery, len(own))
        for round in range(settings.rounds):
            if not len((searches := searches[~searches.is_found]).targets):
                break
            searches, scores, _ = model.round(gallery, searches)
            weight = len(searches.targets) / len(own)
            of_target = scores.gather(1, searches.targets[:, None])
            losses.append(weight * self._triplets(scores, of_target, rows == rows[searches.targets, None]))
            unshown = len(rows) - searches.shown.shape[1]
            nearest, choices = scores.scatter(1, searches.shown, -torch.inf).topk(
                min(settings.choices, unshown)
            )
            if improving and settings.policy_weight and (left := settings.rounds - round - 1):
                policy = self._policy_loss(gallery, searches, nearest, choices, left)
                losses.append(weight * settings.policy_weight * policy)
            drawn = torch.multinomial((SHARPNESS * nearest.detach()).softmax(1), 1)
            searches = searches.showing(choices.gather(1, drawn)[:, 0])
        return torch.stack(losses).sum() / settings.rounds

    def _triplets(self, scores: Tensor, of_target: Tensor, is_target: Tensor) -> Tensor:
        """The target must beat every other image by the margin.

        Dividing by the root of the number that it does not keeps the last few from being drowned.
        """
        broken = (self.model.settings.margin - of_target + scores).relu().masked_fill(is_target, 0)
        return (broken.sum(1) / (broken > 0).sum(1).clamp(min=1).sqrt()).mean()

    def _caption_losses(self, gallery: Gallery, count: int) -> list[Tensor]:
        if not self.captions:
            return []
        model, drawn = self.model, torch.randint(len(self.captions), (2 * count,)).tolist()
        targets, shown_rows, texts = zip(*(self.captions[place] for place in drawn), strict=True)
        target, shown = model.embed(self.train.features[[*targets, *shown_rows]]).chunk(2)
        aim = model.network.aim(model.network.remember(None, model.hear(shown, texts)), shown)
        is_target = gallery.rows == gallery.rows.new_tensor(targets)[:, None]
        return [self._triplets(aim @ gallery.index.T, (aim * target).sum(1, keepdim=True), is_target)]

    def _policy_loss(
        self, gallery: Gallery, searches: Searches, nearest: Tensor, choices: Tensor, left: int
    ) -> Tensor:
        """Each choice is played to the end. The one whose percentiles sum highest becomes the label."""
        model, (count, width) = self.model, choices.shape
        ahead = searches[torch.arange(count).repeat_interleave(width)].showing(choices.flatten())
        model.network.eval()
        ranks = model.play(replace(gallery, index=gallery.index.detach()), ahead, left).ranks
        model.network.train()
        discounts = model.settings.discount ** np.arange(left)
        rewards = rank_percentile(ranks.cpu().numpy(), len(gallery.rows)) @ discounts
        values = torch.from_numpy(rewards).view(count, width).to(model.device)
        losses = nn.functional.cross_entropy(SHARPNESS * nearest, values.argmax(1), reduction="none")
        return (losses * (values.amax(1) > values.amin(1))).mean()


class _Phases(Monitor):
    """Keeps the first phase's result in the second's checkpoints, so that neither is done twice."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor, self._checkpoint = monitor, monitor.load_checkpoint()
        self.first_history: list[dict[str, Any]] = (
            self._checkpoint.card["first_history"] if self._checkpoint else []
        )
        self.first_weights = under("first", self._checkpoint.tensors) if self._checkpoint else {}

    def begin_second(self, weights: dict[str, Tensor]) -> None:
        self.first_weights, self._checkpoint = weights, None

    def progress(self, step: str, done: int, total: int) -> None:
        self._monitor.progress("Improving the policy" if self.first_history else step, done, total)

    def record_losses(self, history: list[dict[str, Any]]) -> None:
        later = (each | {"epoch": each["epoch"] + len(self.first_history)} for each in history)
        self._monitor.record_losses([*self.first_history, *later])

    def save_checkpoint(self, checkpoint: ModelFile) -> None:
        tensors = checkpoint.tensors | prefixed("first", self.first_weights)
        self._monitor.save_checkpoint(
            ModelFile({"first_history": self.first_history}, checkpoint.texts, tensors)
        )

    def load_checkpoint(self) -> ModelFile | None:
        return self._checkpoint
