"""Counting what a dataset holds."""

from crowdchat.corpus.dialogs.reading import count_dialogs
from crowdchat.corpus.items import TASKS, extra_references, group_items, read_openings
from crowdchat.corpus.models import Dataset
from crowdchat.corpus.pairs import count_pairs
from crowdchat.corpus.questions import is_statement
from crowdchat.corpus.results import DatasetSummary, TaskSize
from crowdchat.corpus.splitting import split_sizes


def summarise(dataset: Dataset) -> DatasetSummary:
    openings, tasks = read_openings(dataset), {}
    for task in TASKS:
        items, extra = group_items(openings, task), extra_references(dataset, task)
        references = sum(
            1 + len(extra.get(each.conversation_id, ())) for item in items.values() for each in item
        )
        tasks[task] = TaskSize(items=len(items), references=references)
    statements = sum(bool(each.question) and is_statement(each.question) for each in openings)
    return DatasetSummary(
        dataset.name, split_sizes(dataset), tasks, statements, count_dialogs(dataset), count_pairs(dataset)
    )
