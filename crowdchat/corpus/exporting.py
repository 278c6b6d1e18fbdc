"""Writing a dataset's conversations to a file, whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from django.db import connection, transaction
from django.db.models import Max, Q

from crowdchat.corpus.models import Conversation, Dataset
from crowdchat.corpus.queries import conversation_records
from crowdchat.files import replacing


@dataclass(frozen=True)
class ExportReport:
    conversations: int
    reported: int  # of those, the ones in which a worker reported their partner
    other_status: int  # left out, being complete where unfinished ones were asked for, or the reverse
    other_origin: int  # left out, being practice where people's were asked for, or the reverse
    excluded: int  # left out, since the researcher excluded them


def export_dataset(
    dataset: Dataset,
    format: str,
    out: Path,
    *,
    status: str = "complete",
    practice: bool = False,
    split: str = "",
    with_excluded: bool = False,
) -> ExportReport:
    """`status` is complete, unfinished or all. Practice chats are only ever exported alone."""
    ended = dataset.conversations.exclude(status=Conversation.Status.RUNNING)
    ended = ended.filter(image__split=split) if split else ended
    is_practice = Q(origin=Conversation.Origin.PRACTICE)
    of_origin = ended.filter(is_practice if practice else ~is_practice)
    of_status = of_origin if status == "all" else of_origin.filter(status=status)
    chosen = of_status if with_excluded else of_status.exclude(review=Conversation.Review.EXCLUDED)
    with one_moment(), replacing(out) as file:
        longest = chosen.aggregate(longest=Max("turns__number"))["longest"] or 0
        import_module(f"crowdchat.corpus.formats.{format}").write(conversation_records(chosen), file, longest)
        written, same_status, same_origin = chosen.count(), of_status.count(), of_origin.count()
        reported = chosen.filter(speakers__report__gt="").distinct().count()
        left_out = (same_origin - same_status, ended.count() - same_origin, same_status - written)
        return ExportReport(written, reported, *left_out)


@contextmanager
def one_moment() -> Iterator[None]:
    """Every query inside sees one snapshot, though the study goes on meanwhile."""
    with transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        yield
