"""The baselines that find an image from a seeker's feedback."""

from collections.abc import Sequence
from typing import Any

from crowdchat.corpus.forms import FEEDBACK, SEARCH_ROLES
from crowdchat.errors import InputError
from crowdchat.studies.partners import Guess, Reply
from evaluation.systems.base import Settings, Spec
from evaluation.systems.baselines.items import Examples, Item
from evaluation.systems.baselines.model_file import ModelFile
from evaluation.systems.baselines.monitor import Monitor
from evaluation.systems.baselines.settings import SearchSettings
from evaluation.systems.galleries import read_gallery
from evaluation.systems.trained import LoadedModel, TrainedSystem

_, FINDER = SEARCH_ROLES


class SearcherSystem(TrainedSystem):
    tasks, can_search = (FEEDBACK,), True

    def model_class(self) -> Any:
        from evaluation.systems.baselines.searcher import Searcher  # noqa: PLC0415 (torch)

        return Searcher

    def train(
        self,
        settings: Settings,
        train: Examples,
        validation: Examples,
        monitor: Monitor,
        simulator: LoadedModel | None,
    ) -> ModelFile:
        from evaluation.systems.baselines.search_training import train_searcher  # noqa: PLC0415 (torch)

        checked = self.settings.model_validate(settings)
        assert isinstance(checked, SearchSettings)
        file = train_searcher(
            self, checked, train, validation, monitor, simulator.model if simulator else None
        ).to_file()
        file.card["simulator"] = simulator and simulator.name
        return file

    def seats(self, settings: Settings, task: str) -> Sequence[str]:
        if self.reads_text == "attributes":
            raise InputError(f"{self.name} cannot read free text; choose a search-retriever.")
        return (FINDER,)

    def load_seat(self, spec: Spec) -> Reply:
        """Embed the whole gallery now, so that a round costs little more than one product with it."""
        import torch  # noqa: PLC0415

        from evaluation.systems.baselines.searcher import LiveFinder  # noqa: PLC0415 (torch)

        ids, _, pictures = read_gallery(spec["gallery"])
        loaded = self._load_with_backbone(spec)

        @torch.no_grad()
        def embed(wanted: Sequence[str]) -> torch.Tensor:
            items = [Item(0, "", "", each, "", "", "", "", ()) for each in wanted]
            loaded.compute_features(items, Monitor())
            examples = loaded.examples(items)
            vectors: torch.Tensor = loaded.model.embed(examples.features)[examples.rows]
            return vectors

        def vector_of(picture: str) -> torch.Tensor:
            """One may have left the gallery since it was shown."""
            return finder.columns[:, places[picture]] if picture in places else embed([picture])[0]

        places = {picture: place for place, picture in enumerate(pictures)}
        finder = LiveFinder(loaded.model, embed(pictures), vector_of)
        return lambda turn: Guess(ids, finder.scores(turn.shown, turn.turns[::2]).cpu().numpy())
