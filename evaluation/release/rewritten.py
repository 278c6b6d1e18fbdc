"""A release's results quote lines that may have been redacted or withdrawn here before they arrive."""

from collections.abc import Iterable, Iterator, Mapping

from crowdchat.corpus.models import Dataset, Reference, Turn
from crowdchat.corpus.redacting import redacted_from, without
from crowdchat.corpus.text import WITHDRAWN_TEXT, one_line
from evaluation.models import ImportedRow


class Rewritten:
    """Does to arriving rows what `ImportedErasure` does to stored ones."""

    def __init__(self, dataset: Dataset, lines: Mapping[int, Mapping[str, str]]) -> None:
        changes = [(pk, old, new) for pk, its in lines.items() for old, new in its.items()]
        same = {"conversation__dataset": dataset, "text__in": [old for _, old, _ in changes]}
        said_by_others = {line.text for model in (Turn, Reference) for line in model.objects.filter(**same)}
        self._in_conversation = {(pk, one_line(old)): one_line(new) for pk, old, new in changes}
        self._anywhere = {
            one_line(old): one_line(new) for _, old, new in changes if old not in said_by_others
        }
        self._redacted: dict[int, list[str]] = {}
        for pk, old, new in changes:
            self._redacted.setdefault(pk, []).extend(redacted_from(old, new))
        self._withdrawn_from = {pk for pk, _, new in changes if new == WITHDRAWN_TEXT}

    def apply(self, rows: Iterable[ImportedRow]) -> Iterator[ImportedRow]:
        for row in rows:
            quoted = one_line(row.text)
            new = self._in_conversation.get((row.conversation_id, quoted)) or self._anywhere.get(quoted)
            if new != WITHDRAWN_TEXT and row.conversation_id not in self._withdrawn_from:
                row.text = new or row.text
                for words in self._redacted.get(row.conversation_id, ()):
                    row.text = without(words, row.text)
                yield row
