"""Writing a dataset's conversations to a file, whole or not at all."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import IO

from django.db import connection, transaction
from django.db.models import Count, Max, Q, QuerySet

from crowdchat.corpus.dialogs.building import settle_dialogs
from crowdchat.corpus.dialogs.pools import lists_of
from crowdchat.corpus.formats import DENSE, FASHION_IQ, RANKS, SHOES, Lists, Shape, igc, table, vqg
from crowdchat.corpus.formats.visdial import write_entries
from crowdchat.corpus.forms import DIALOG, FEEDBACK, PAIR, SEARCH_FORMS
from crowdchat.corpus.models import Conversation, Dataset, Pool, Ranking, Relevance
from crowdchat.corpus.queries import conversation_records, unknown_name
from crowdchat.errors import InputError
from crowdchat.files import replacing

_OF_DIALOGS = ("visdial", DENSE, RANKS)
_HOLDS = {
    **dict.fromkeys(("igc", "vqg"), ~Q(protocol__in=[DIALOG, *SEARCH_FORMS])),
    **dict.fromkeys(_OF_DIALOGS, Q(protocol=DIALOG)),
    "relative": Q(protocol__in=SEARCH_FORMS),
}
_WITH_ROUNDS = ("jsonl", "parquet", "visdial")
_EXPORTS = (  # so that an export may replace one in another format
    {"id", "image", "status", "format_version"},
    {"id", "image", "url", "context", "question", "response"},
    {"image_id", "image_url", "questions"},
    {"version", "split", "data"},
    {"image_id", "round_id"},
    {"ImageName", "ReferenceImageName"},
    {"target", "candidate", "captions"},
)


@dataclass(frozen=True)
class ExportReport:
    conversations: int
    reported: int  # of those, the ones in which a worker reported their partner
    other_status: int  # left out, being complete where unfinished ones were asked for, or the reverse
    other_origin: int  # left out, being practice where people's were asked for, or the reverse
    excluded: int  # left out, since the researcher excluded them
    other_form: int  # left out, since the format cannot hold their protocol
    rounds: int | None  # in a dense or a ranks file
    short_rounds: int  # that were given fewer options than are wanted


def export_dataset(
    dataset: Dataset,
    format: str,
    out: Path,
    *,
    status: str = "complete",
    practice: bool = False,
    split: str = "",
    with_excluded: bool = False,
    system: str = "",
    layout: str = "",
    with_pairs: bool = True,
) -> ExportReport:
    """`status` is complete, unfinished or all. Practice chats are only ever exported alone."""
    ended = dataset.conversations.exclude(status=Conversation.Status.RUNNING)
    ended = ended if with_pairs else ended.exclude(protocol=PAIR)
    in_split = ended.filter(image__split=split) if split else ended
    ended = in_split.filter(_HOLDS.get(format, Q()))
    if in_split.exists() and not ended.exists():
        own = (each for each in ("visdial", "relative") if in_split.filter(_HOLDS[each]).exists())
        others = ", ".join([*own, "jsonl or table"])
        raise InputError(
            f'The format {format} cannot hold the conversations of "{dataset.name}"; use {others}.'
        )
    short = settle_dialogs(dataset).short if format in _OF_DIALOGS else 0
    ended = ended.exclude(dialog=None) if format in _OF_DIALOGS else ended  # one may have ended since
    is_practice = Q(origin=Conversation.Origin.PRACTICE)
    of_origin = ended.filter(is_practice if practice else ~is_practice)
    of_status = of_origin if status == "all" else of_origin.filter(status=status)
    chosen = of_status if with_excluded else of_status.exclude(review=Conversation.Review.EXCLUDED)
    with read_snapshot(), replacing(out, kin=_EXPORTS, columns=_table_columns()) as file:
        rounds = None
        if format in (DENSE, RANKS):
            rounds = _write_rounds(dataset, chosen, format, system, file)
        else:
            records = conversation_records(chosen, with_rounds=format in _WITH_ROUNDS)
            shape = shape_of(chosen, with_lists=format in _OF_DIALOGS)
            if format == "relative":
                shape = replace(shape, layout=layout or fitting_layout(chosen))
            import_module(f"crowdchat.corpus.formats.{format}").write(records, file, shape)
        written, same_status, same_origin = chosen.count(), of_status.count(), of_origin.count()
        reported = chosen.filter(speakers__report__gt="").distinct().count()
        left_out = (same_origin - same_status, ended.count() - same_origin, same_status - written)
        other_form = in_split.exclude(_HOLDS[format]).count() if format in _HOLDS else 0
        return ExportReport(written, reported, *left_out, other_form, rounds, short)


def _table_columns() -> list[str]:
    widest = Shape(longest=1, has_dialogs=True, has_models=True, has_searches=True)
    return [column for format in (table, igc, vqg) for column in format.header(widest)]


def formats_holding(dataset: Dataset, formats: Sequence[str]) -> list[str]:
    """Those that can hold any of its conversations; all of them while it has none."""
    counts = dataset.conversations.aggregate(
        all=Count("pk"), **{name: Count("pk", filter=_HOLDS[name]) for name in formats if name in _HOLDS}
    )
    return [name for name in formats if counts.get(name, 1) or not counts["all"]]


def shape_of(chosen: QuerySet[Conversation], *, with_lists: bool = False) -> Shape:
    return Shape(
        chosen.aggregate(longest=Max("turns__number"))["longest"] or 0,
        chosen.filter(protocol=DIALOG).exists(),
        chosen.exclude(system="").exists(),
        chosen.filter(protocol__in=SEARCH_FORMS).exists(),
        _lists(chosen) if with_lists else Lists(),
    )


def fitting_layout(chosen: QuerySet[Conversation]) -> str:
    """Shoes has a target and one caption in each row."""
    pairs = chosen.exclude(first_shown=None)
    captions = pairs.filter(references__task=FEEDBACK).annotate(captions=Count("references"))
    return (
        FASHION_IQ
        if captions.filter(captions__gt=1).exists() or pairs.filter(image__source="").exists()
        else SHOES
    )


def visdial_label(split: str) -> str:
    return "val" if split == "validation" else split


def _lists(chosen: QuerySet[Conversation]) -> Lists:
    """The very dialogs of an imported file get its lists back, with the texts that none of them uses."""
    pools = list(Pool.objects.filter(pk__in=chosen.values("dialog__pool"))[:2])
    if len(pools) == 1 and pools[0].digest and pools[0].dialogs.count() == chosen.count():
        return lists_of(pools[0])
    splits = list(chosen.values_list("image__split", flat=True).distinct()[:2])
    return Lists(label=visdial_label(splits[0]) if len(splits) == 1 and splits[0] else "all")


def _write_rounds(
    dataset: Dataset, chosen: QuerySet[Conversation], format: str, system: str, file: IO[bytes]
) -> int:
    within, place = {"round__dialog__conversation__in": chosen}, ("round__dialog__number", "round__number")
    if format == DENSE:
        scores = Relevance.objects.filter(**within).order_by("pk")
        if not scores.exists():
            raise InputError(f'"{dataset.name}" has no relevance scores; import some, or run [relevance].')
        return write_entries(scores.values_list(*place, "scores").iterator(), "gt_relevance", file)
    rankings = Ranking.objects.filter(**within).order_by("pk")
    if not (systems := sorted(rankings.order_by().values_list("system", flat=True).distinct())):
        raise InputError(f'"{dataset.name}" has no imported ranks; `crowdchat rank` writes a system\'s own.')
    if not system and len(systems) > 1:
        raise InputError(f'"{dataset.name}" has the ranks of {", ".join(systems)}; choose one with --system.')
    if system and system not in systems:
        raise unknown_name("system", system, systems)
    ranks = rankings.filter(system=system or systems[0]).values_list(*place, "ranks")
    return write_entries(ranks.iterator(), "ranks", file)


@contextmanager
def read_snapshot() -> Iterator[None]:
    """Every query inside sees one snapshot, though the study goes on meanwhile."""
    with transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        yield
