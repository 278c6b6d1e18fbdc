"""Storing imported dialogs' options, and the dense annotations and ranks that refer to them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path

from django.db import transaction
from django.db.models import Func, IntegerField

from crowdchat.corpus.dialogs.building import FIRST_MADE_UP_ID
from crowdchat.corpus.dialogs.files import Place, Sizes, read_dense, read_ranks
from crowdchat.corpus.dialogs.pools import PoolWriter, store_rounds
from crowdchat.corpus.formats.records import Record
from crowdchat.corpus.forms import DIALOG
from crowdchat.corpus.models import Conversation, Dataset, Dialog, Ranking, Relevance, Round
from crowdchat.corpus.queries import lock_dataset

BATCH = 2000


class DialogImporter:
    """For one import, under the dataset's lock."""

    def __init__(self, dataset: Dataset) -> None:
        self._writer_of = cache(partial(PoolWriter, dataset))

    def add(self, pairs: Sequence[tuple[Conversation, Record]]) -> None:
        dialogs, rounds, writers = [], [], set()
        relevance: dict[tuple[int, int], list[float]] = {}
        for conversation, record in pairs:
            if record.protocol != DIALOG or (record.visdial_id is None and not record.rounds):
                continue
            writers.add(writer := self._writer_of(record._lists))
            number = (
                2 * FIRST_MADE_UP_ID + conversation.pk if record.visdial_id is None else record.visdial_id
            )
            is_fixed = bool(record._lists or record.rounds)
            dialogs.append(
                Dialog(conversation=conversation, pool=writer.pool, number=number, is_fixed=is_fixed)
            )
            for each in record.rounds:
                rounds.append((conversation.pk, each.number, writer.places(each.options), each.gt_index))
                relevance |= {(conversation.pk, each.number): each.relevance} if each.relevance else {}
        if not dialogs:
            return
        Dialog.objects.bulk_create(dialogs)
        store_rounds(rounds)
        scored = Round.objects.filter(dialog__in={pk for pk, _ in relevance}).order_by("pk")
        Relevance.objects.bulk_create(
            Relevance(round_id=id, scores=relevance[pk, number])
            for id, pk, number in scored.values_list("pk", "dialog", "number")
            if (pk, number) in relevance
        )
        for writer in writers:
            writer.save()


@transaction.atomic
def import_dense(dataset: Dataset, path: Path) -> tuple[int, int]:
    """How many rounds it scores, and how many of those had other scores before."""
    sizes, ids = _lock_rounds(dataset)
    given = {ids[place]: scores for place, scores in read_dense(path, sizes, f'"{dataset.name}"').items()}
    before = dict(Relevance.objects.filter(round__in=list(given)).values_list("round", "scores"))
    Relevance.objects.bulk_create(
        (Relevance(round_id=pk, scores=scores) for pk, scores in given.items() if before.get(pk) != scores),
        BATCH,
        update_conflicts=True,
        update_fields=["scores", "study"],
        unique_fields=["round"],
    )
    return _fix(given, before)


@transaction.atomic
def import_ranks(dataset: Dataset, path: Path, system: str) -> tuple[int, int]:
    """As `import_dense`."""
    sizes, ids = _lock_rounds(dataset)
    given = {ids[place]: ranks for place, ranks in read_ranks(path, sizes, f'"{dataset.name}"').items()}
    before = dict(Ranking.objects.filter(round__in=list(given), system=system).values_list("round", "ranks"))
    Ranking.objects.bulk_create(
        (Ranking(round_id=pk, system=system, ranks=ranks) for pk, ranks in given.items()),
        BATCH,
        update_conflicts=True,
        update_fields=["ranks"],
        unique_fields=["round", "system"],
    )
    return _fix(given, before)


def _lock_rounds(dataset: Dataset) -> tuple[Sizes, dict[Place, int]]:
    lock_dataset(dataset.pk)
    numbers = dict(Dialog.objects.filter(pool__dataset=dataset).values_list("pk", "number"))
    counts: dict[int, dict[int, int]] = {pk: {} for pk in numbers}
    length, ids = Func("options", function="cardinality", output_field=IntegerField()), {}
    rows = Round.objects.filter(dialog__pool__dataset=dataset).values_list("pk", "dialog", "number", length)
    for pk, dialog, number, count in rows.iterator():
        counts[dialog][number], ids[numbers[dialog], number] = count, pk
    sizes: defaultdict[int, list[Mapping[int, int]]] = defaultdict(list)
    for pk, image_id in numbers.items():
        sizes[image_id].append(counts[pk])
    return sizes, ids


def _fix(given: Mapping[int, object], before: Mapping[int, object]) -> tuple[int, int]:
    Dialog.objects.filter(rounds__in=list(given)).update(is_fixed=True)
    return len(given), sum(given[pk] != values for pk, values in before.items())
