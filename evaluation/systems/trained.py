"""The baselines that are trained on a dataset, saved as a model, and then write or search."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

from crowdchat.corpus.forms import DIALOG_ROLES, FEEDBACK, SEARCH_ROLES
from crowdchat.corpus.outputs import Output
from crowdchat.corpus.text import WITHDRAWN_TEXT
from crowdchat.corpus.tombstones import Tombstones
from crowdchat.errors import InputError
from crowdchat.studies.partners import Guess, Reply, TurnRequest
from evaluation.models import SavedModel
from evaluation.systems.base import LOADING, Settings, Spec, System, Writer, local_or_named
from evaluation.systems.baselines.items import Examples, Item
from evaluation.systems.baselines.model_file import ModelFile
from evaluation.systems.baselines.monitor import Monitor
from evaluation.systems.baselines.settings import (
    ANSWER,
    DECODINGS,
    PAPER_TASKS,
    SearchSettings,
)
from evaluation.systems.datasets import read_gallery
from evaluation.systems.features import FeatureCache, blind_examples
from evaluation.systems.storage import load_file

QUESTIONER, ANSWERER = DIALOG_ROLES
SEEKER, FINDER = SEARCH_ROLES


@dataclass(frozen=True)
class LoadedModel:
    name: str
    model: Any
    cache: FeatureCache | None
    copies_lines: bool

    def compute_features(self, items: Sequence[Item], monitor: Monitor) -> None:
        if self.cache:
            self.cache.fill({each for item in items for each in item.pictures}, monitor)

    def examples(self, items: Sequence[Item]) -> Examples:
        return self.cache.examples(items) if self.cache else blind_examples(items)

    def write(self, items: Sequence[Item], decoding: str) -> list[Output]:
        """Write a line for each item. A saved model is never replaced, so its name is its version."""
        outputs = self.model.write(self.examples(items), decoding)
        if self.copies_lines:  # it may have been trained before one was redacted or withdrawn
            removed = Tombstones()
            if gone := {each.text for each in outputs if removed.of_copy(each.text) == WITHDRAWN_TEXT}:
                self.model.forget(gone)
                return self.write(items, decoding)
            outputs = [replace(each, text=removed.of_copy(each.text)) for each in outputs]
        return [replace(each, model_version=self.name) for each in outputs]


class TrainedSystem(System):
    tasks: ClassVar[tuple[str, ...]] = PAPER_TASKS
    shared_keys = ("validation",)
    is_trained = True

    @abstractmethod
    def model_class(self) -> Any:
        """Import and return its class in baselines/, with `train`, `to_file`, `from_file` and `write`."""

    def train(
        self,
        settings: Settings,
        train: Examples,
        validation: Examples,
        monitor: Monitor,
        simulator: LoadedModel | None,
    ) -> ModelFile:
        """Train a model, and return it as a file. Only a system with the setting `simulator` is given one."""
        checked = self.settings.model_validate(settings)
        file: ModelFile = self.model_class().train(self, checked, train, validation, monitor).to_file()
        return file

    def feature_cache(self, settings: Settings) -> FeatureCache | None:
        """Return the cache of the image features that it sees, if it sees any."""
        return FeatureCache(settings["backbone"], regions=self.sees_regions) if self.sees_image else None

    def load(self, saved: SavedModel, settings: Settings) -> LoadedModel:
        """Open one of its saved models, with the settings under which it is to write."""
        cache = self.feature_cache(settings)
        if cache and cache.key != saved.card["features"]:
            raise InputError(
                f'"{saved.name}" was trained with other weights than those of {cache.backbone}; '
                "set backbone to where its own are."
            )
        checked = self.settings.model_validate(settings)
        model = self.model_class().from_file(self, checked, load_file(saved.path))
        return LoadedModel(saved.name, model, cache, self.retrieves)

    def complete_settings(self, given: Settings, model: str | None, folder: Path) -> Settings:
        settings = super().complete_settings(given, model, folder)
        for key in ("backbone", "word2vec"):
            if settings.get(key):
                settings[key] = local_or_named(settings[key], folder, is_path=key == "word2vec")
        return settings

    def needs_models_extra(self, given: Settings) -> bool:
        return True

    def seats(self, settings: Settings, task: str) -> Sequence[str]:
        if task == "question":
            return ("responder",) if self.sees_image else ("responder", QUESTIONER)
        return (SEEKER,) if task == FEEDBACK else (ANSWERER,)

    def load_writer(self, spec: Spec, items: Sequence[Item], monitor: Monitor) -> Writer:
        loaded = self.load(_saved_model(spec), spec["settings"])
        loaded.compute_features(items, monitor)
        model = loaded.model
        if ranker := spec.get("ranker"):
            return Writer(lambda batch: model.rank(loaded.examples(batch), ranker), model.batch_size)
        return Writer(lambda batch: loaded.write(batch, spec["decoding"]), model.batch_size)

    def load_seat(self, spec: Spec) -> Reply:
        loaded, task = self._load_with_backbone(spec), _saved_model(spec).task

        def reply(turn: TurnRequest) -> Output:
            last = turn.turns[-1] if turn.turns else ""
            if task == "question":
                context, question = " ".join(filter(None, [turn.caption, last])), ""
            else:
                context, question = turn.caption, last
            history = turn.turns[:-1] if task == ANSWER else ()
            shown = turn.shown[-1] if turn.shown else ""
            item = Item(0, "", "", turn.picture, "", "", context, question, (), history=history, shown=shown)
            loaded.compute_features([item], Monitor())
            return loaded.write([item], spec["decoding"])[0]

        return reply

    def _load_with_backbone(self, spec: Spec) -> LoadedModel:
        """For a seat, whose first reply must not wait for the backbone."""
        with LOADING:
            loaded = self.load(_saved_model(spec), spec["settings"])
            if loaded.cache:
                assert loaded.cache.network
        return loaded


def _saved_model(spec: Spec) -> SavedModel:
    return SavedModel.objects.get(pk=spec["model"] or 0)


class GeneratorSystem(TrainedSystem):
    decodings = DECODINGS

    def model_class(self) -> Any:
        from evaluation.systems.baselines.generator import Generator  # noqa: PLC0415 (torch)

        return Generator


class RetrieverSystem(TrainedSystem):
    retrieves = True

    def model_class(self) -> Any:
        from evaluation.systems.baselines.retriever import Retriever  # noqa: PLC0415 (torch)

        return Retriever


class DialogSystem(TrainedSystem):
    tasks, decodings, can_rank = (ANSWER,), ("greedy", "beam"), True

    def model_class(self) -> Any:
        from evaluation.systems.baselines.dialog import DialogModel  # noqa: PLC0415 (torch)

        return DialogModel


class CaptionerSystem(TrainedSystem):
    tasks, decodings = (FEEDBACK,), ("greedy", "beam")

    def model_class(self) -> Any:
        from evaluation.systems.baselines.captioner import Captioner  # noqa: PLC0415 (torch)

        return Captioner


class SearcherSystem(TrainedSystem):
    """It finds an image from a seeker's feedback."""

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
