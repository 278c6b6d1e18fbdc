"""Making a system ready to write, for a job or for a live chat."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from crowdchat.corpus.outputs import Output
from crowdchat.corpus.text import WITHDRAWN_TEXT
from crowdchat.corpus.tombstones import Tombstones
from crowdchat.errors import InputError
from evaluation.jobs.features import FeatureCache, blind_examples
from evaluation.models import SavedModel
from evaluation.systems.api_keys import key_for
from evaluation.systems.baselines.items import Examples, Item
from evaluation.systems.baselines.settings import SYSTEMS, VlmSettings
from evaluation.systems.saved import load_file


@dataclass(frozen=True)
class Trained:
    name: str
    model: Any
    cache: FeatureCache | None
    copies_lines: bool

    def examples(self, items: Sequence[Item]) -> Examples:
        return self.cache.examples(items) if self.cache else blind_examples(items)

    def write(self, items: Sequence[Item], decoding: str) -> list[Output]:
        """A saved model is never replaced, so its name is its version."""
        outputs = self.model.write(self.examples(items), decoding)
        if self.copies_lines:  # it may have been trained before one was redacted or withdrawn
            removed = Tombstones()
            if gone := {each.text for each in outputs if removed.of_copy(each.text) == WITHDRAWN_TEXT}:
                self.model.forget(gone)
                return self.write(items, decoding)
            outputs = [replace(each, text=removed.of_copy(each.text)) for each in outputs]
        return [replace(each, model_version=self.name) for each in outputs]


def load_trained(saved: SavedModel, settings: dict[str, Any]) -> Trained:
    from evaluation.jobs.training import FAMILIES

    kind = SYSTEMS[saved.system]
    cache = FeatureCache(settings["backbone"], regions=kind.sees_regions) if kind.sees_image else None
    if cache and cache.key != saved.card["features"]:
        raise InputError(
            f'"{saved.name}" was trained with other weights than those of {cache.backbone}; '
            "set backbone to where its own are."
        )
    model = FAMILIES[kind.family].from_file(
        kind, kind.settings.model_validate(settings), load_file(saved.path)
    )
    return Trained(saved.name, model, cache, kind.family == "retriever")


def load_chat_model(spec: dict[str, Any]) -> Any:
    """Load the `vlm` of a job or a seat, which has `generate(items)` and `answer(messages)`."""
    settings = dict(spec["settings"])
    model, checked = settings.pop("model"), VlmSettings.model_validate(settings)
    if checked.endpoint:
        from evaluation.systems.baselines.endpoint import EndpointVlm

        return EndpointVlm(model, checked, key_for(checked.endpoint, spec.get("api_key_env")))
    from evaluation.systems.baselines.vlm import LocalVlm

    return LocalVlm(model, checked)
