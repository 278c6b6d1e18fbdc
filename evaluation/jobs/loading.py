"""Making a system ready to write, for a job or for a live chat."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from crowdchat.errors import InputError
from evaluation.baselines.items import Examples, Item
from evaluation.baselines.settings import SYSTEMS, VlmSettings
from evaluation.jobs.features import FeatureCache, blind_examples
from evaluation.models import SavedModel
from evaluation.saved import load_file


@dataclass(frozen=True)
class Trained:
    model: Any
    cache: FeatureCache | None

    def examples(self, items: Sequence[Item]) -> Examples:
        return self.cache.examples(items) if self.cache else blind_examples(items)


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
    return Trained(model, cache)


def load_asked(name: str, settings: dict[str, Any], method: str = "generate") -> Any:
    """A chat model, or the researcher's own class, which must have `method`."""
    if name != "vlm":
        from evaluation.baselines.own import load_own_system

        return load_own_system(name, settings, method)
    settings = dict(settings)
    model, checked = settings.pop("model"), VlmSettings.model_validate(settings)
    if checked.endpoint:
        from evaluation.baselines.endpoint import EndpointVlm

        return EndpointVlm(model, checked)
    from evaluation.baselines.vlm import LocalVlm

    return LocalVlm(model, checked)
