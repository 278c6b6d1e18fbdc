"""What an app provides if it keeps copies of the corpus's text. CROWDCHAT_KEEPERS names them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache

from django.conf import settings
from django.utils.module_loading import import_string

from crowdchat.corpus.models import Conversation, Dataset
from crowdchat.studies.models import Participation, Worker


@dataclass(frozen=True)
class Rewriting:
    """Lines that are about to change, each as `one_line` gives it."""

    conversations: Collection[int]
    writers: Collection[str]
    lines: Mapping[str, str]
    own_lines: Mapping[str, str]  # that nobody else wrote, so a copy anywhere is theirs


class Keeper:
    """All but `holds_answers` and `interrupt` run inside the action's transaction."""

    def follow_review(self, conversation: Conversation) -> None:
        """It has been excluded, or taken back in."""

    def redact(self, conversation: Conversation, words: str, rewriting: Rewriting) -> None:
        """`words` are being taken out of the conversation."""

    def holds_answers(self, dataset: Dataset, pseudonym: str) -> bool:
        """Whether the dataset was imported with answers of theirs."""
        return False

    def interrupt(self, participation: Participation) -> None:
        """End whatever would keep a worker who withdraws from finishing."""

    def forget(self, worker: Worker, rewriting: Rewriting) -> dict[str, list[str]]:
        """Remove what they wrote and answered. Returns, by kind, the names of things that held it."""
        return {}


@cache
def keepers() -> list[Keeper]:
    return [import_string(path)() for path in settings.CROWDCHAT_KEEPERS]
