"""Giving a dataset's images their splits."""

from collections import defaultdict

from django.db import transaction
from django.db.models import Count

from crowdchat.corpus.forms import SEARCH_FORMS
from crowdchat.corpus.models import Dataset, Image
from crowdchat.corpus.queries import lock_dataset
from crowdchat.corpus.splits import SPLITS, deal_splits


@transaction.atomic
def split_dataset(dataset: Dataset, train_share: float = 0, seed: int = 0, *, again: bool = False) -> int:
    """Split the images in use that have no split yet, or all of them. Returns how many."""
    lock_dataset(dataset.pk)
    if again:
        dataset.images.update(split="")
    in_use = dataset.images.all()
    if not is_gallery(dataset):
        in_use = in_use.filter(pk__in=dataset.usable_conversations().values("image"))
    settled, unsettled = {}, defaultdict(list)
    for pk, source, pixels, split in in_use.values_list("pk", "source", "picture__sha256", "split"):
        if split:  # two names for one picture stay together
            settled[pixels or source] = split
        else:
            unsettled[pixels or source].append(pk)
    splits = settled | deal_splits(unsettled, settled, train_share, seed)
    for split in SPLITS:
        chosen = [pk for key, images in unsettled.items() if splits[key] == split for pk in images]
        Image.objects.filter(pk__in=chosen).update(split=split)
    return sum(map(len, unsettled.values()))


def is_gallery(dataset: Dataset) -> bool:
    """Whether it is there to be searched, so that an image counts though nothing was said about it."""
    has_others = dataset.conversations.exclude(protocol__in=SEARCH_FORMS).exists()
    return not has_others and (not dataset.collected or dataset.conversations.exists())


def split_sizes(dataset: Dataset) -> dict[str, dict[str, int]]:
    rows = dataset.usable_conversations().values_list("image__split")
    sizes = {row[0]: row[1:] for row in rows.annotate(images=Count("image", distinct=True), all=Count("pk"))}
    if is_gallery(dataset):
        images = dict(dataset.images.exclude(source="").values_list("split").annotate(Count("pk")))
        sizes = {split: (images.get(split, 0), sizes.get(split, (0, 0))[1]) for split in {*images, *sizes}}
    return {
        split or "none": {"images": sizes[split][0], "conversations": sizes[split][1]}
        for split in (*SPLITS, "")
        if split in sizes
    }
