"""Choosing the saved model and the items for a request that names only a system and a split."""

from collections.abc import Sequence

from crowdchat.corpus.models import Dataset
from crowdchat.errors import InputError
from crowdchat.runtime.terminal import counted
from evaluation.models import SavedModel
from evaluation.systems.baselines.items import Item
from evaluation.systems.baselines.settings import WHEN_GENERATING
from evaluation.systems.choices import Choice
from evaluation.systems.datasets import shuffled
from evaluation.systems.leaks import seen_among
from evaluation.systems.resolving import Resolved


def with_trained_model(choice: Choice, task: str, dataset: Dataset, remarks: list[str]) -> Choice:
    """Name the newest model trained on this dataset, or else the only one. A retriever can do without."""
    system = choice.definition
    if (
        system is None
        or not choice.needs_training
        or choice.data
        or task not in system.tasks
        or (task == "response" and not system.reads_text)
    ):
        return choice
    models = list(SavedModel.objects.filter(system=choice.system, task=task).order_by("-pk"))
    here = [model for model in models if model.card["data"]["name"] == dataset.name]
    if system.retrieves and (not models or set(choice.settings) - set(WHEN_GENERATING)):
        return choice
    if not models:
        raise InputError(
            f"No {choice.system} has been trained for the {task} task; "
            f"run `crowdchat train {choice.system} --data {dataset.name} --task {task}` first."
        )
    if len(models) > 1 and not here:
        raise InputError(
            f"Several models could be meant; choose with --model: {', '.join(m.name for m in models)}."
        )
    remarks.append(f'Using the model "{(here or models)[0].name}".')
    return choice.model_copy(update={"model": (here or models)[0].name})


def choose_items(
    items: Sequence[Item],
    chosen: Resolved,
    dataset: Dataset,
    task: str,
    split: str,
    remarks: list[str],
    *,
    sample: int | None = None,
    to_rank: bool = False,
) -> list[Item]:
    """Return those of the split that the system can be given, and that can be scored."""
    everything = [item for item in items if (item.options if to_rank else item.references)]
    in_split = [item for item in everything if item.split == split]
    if not in_split:
        share = " --train 0.8" * (chosen.choice.needs_training)
        others = sorted({item.split for item in everything} - {""})
        remedy = (
            f"choose --split {' or '.join(others)}"
            if others
            else f"run `crowdchat split {dataset.name}{share}`"
        )
        remedy = remedy if everything else "run `crowdchat options`" if to_rank else "choose another --task"
        raise InputError(f'"{dataset.name}" has no {task} items in its {split} split; {remedy}.')
    usable = [item for item in in_split if item.picture or not chosen.system.sees_image]
    if not usable:
        raise InputError(
            f'No image in the {split} split of "{dataset.name}" has a picture; import it with --images.'
        )
    if len(usable) < len(in_split):
        remarks.append(f"Left out {counted(len(in_split) - len(usable), 'item')} without a picture.")
    if chosen.saved and (seen := seen_among(usable, set(chosen.saved.seen))):
        remarks.append(
            f"The model was trained on {len(seen):,} of these images, so its scores are no fair test."
        )
    return sorted(shuffled(usable)[:sample], key=lambda item: item.key)
