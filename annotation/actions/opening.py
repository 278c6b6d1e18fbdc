"""Setting a stage up from the study file, and making its items once the stages before it are done."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

from django.db import transaction
from django.db.models import F
from django.db.models.fields.json import KT

from annotation.actions.choosing import chosen_earlier, record_choice
from annotation.actions.review import lock_task_set, review_workers
from annotation.kinds.base import CHANGEABLE, Draft, MissingInput, topic_of
from annotation.kinds.best import PickTheBest
from annotation.models import Author, Item, TaskSet
from annotation.queries import inputs_of, is_full, is_settled, leases_of
from crowdchat.corpus.forms import PAIR
from crowdchat.corpus.items import Opening
from crowdchat.corpus.models import Conversation
from crowdchat.corpus.pairs import openings_and_pairs
from crowdchat.corpus.queries import sole_writers
from crowdchat.corpus.splitting import split_dataset
from crowdchat.corpus.text import WITHDRAWN
from crowdchat.errors import InputError
from crowdchat.runtime.clock import database_now
from crowdchat.runtime.terminal import counted
from crowdchat.studies.models import Study
from crowdchat.studies.queries import lock_study
from crowdchat.studies.stages import stages_before, worker_stages_of

State = TaskSet.State
BATCH = 2000
SLOWEST_COMMIT = timedelta(seconds=15)  # from a chat's end until others can see it


def prepare_task_set(study: Study, name: str, folder: Path) -> None:
    """Take up the study's newest settings. Needs the study's lock."""
    section, existing = study.version.values.get(name), study.task_sets.filter(name=name).first()
    has_workers = study.participations.filter(stage=name).exists()
    if section and section["while_waiting"]:
        _check_early_start(TaskSet(study=study, name=name))
    if existing and (leases_of(existing).exists() or (section is None and has_workers)):
        _change_running(study, lock_task_set(existing.pk), folder)
        return
    if existing:
        drawn = study.dataset.conversations.filter(protocol=PAIR, status=Conversation.Status.RUNNING)
        its_own = list(
            drawn.filter(pk__in=existing.items.values("conversation")).values_list("pk", flat=True)
        )
        existing.delete()
        drawn.filter(pk__in=its_own).delete()
    if section is None:
        return
    task_set = TaskSet(study=study, name=name, quota=section["answers_per_item"])
    _check_pay(task_set)
    try:
        task_set.inputs = task_set.kind.read_inputs(
            task_set.settings, folder, openings_and_pairs(study.dataset)
        )
        task_set.kind.check_inputs(inputs_of(task_set))
    except MissingInput as missing:
        key, task_set.missing_file = missing.args[0], str(missing.args[1])
        if _is_first(task_set):
            raise InputError(
                f"{name}.{key} names {task_set.missing_file}, which does not exist; correct it."
            ) from None
    task_set.save()
    if is_due(task_set):
        _open(task_set)
        if not task_set.items.exists() and _is_first(task_set):
            why = "; ".join(task_set.notes) or f"the dataset has no {task_set.kind.needs}"
            raise InputError(f"[{name}] would have no items: {why}; check the dataset, and {name}.splits.")


def is_due(task_set: TaskSet) -> bool:
    """Whether `advance` has anything to do."""
    if task_set.state == State.OPEN:
        return is_full(task_set)
    earlier = stages_before(task_set.study.version, task_set.name)
    is_waiting = task_set.state == State.WAITING and not task_set.missing_file
    return is_waiting and all(stage.is_done(task_set.study) for stage in earlier)


def advance(task_set_id: int) -> None:
    """Open a stage whose turn has come, or review one that is full. Safe to repeat."""
    with transaction.atomic():
        if (found := TaskSet.objects.filter(pk=task_set_id).first()) is None:
            return  # the study file was changed meanwhile
        if found.state == State.WAITING:
            lock_study(found.study_id)
            for task_set in filter(is_due, TaskSet.objects.filter(pk=task_set_id, state=State.WAITING)):
                _open(task_set)
            return
    if is_due(found):
        review_workers(task_set_id)


@transaction.atomic
def stock_early(task_set_id: int) -> None:
    """Make items of the chats that have ended so far, for workers who are waiting. Safe to repeat."""
    for study_id in TaskSet.objects.filter(pk=task_set_id).values_list("study", flat=True):
        lock_study(study_id)
    for task_set in TaskSet.objects.filter(pk=task_set_id, state=State.WAITING):
        if task_set.settings.while_waiting:
            since, task_set.stocked_at = task_set.stocked_at, database_now()
            _make_items(task_set, since and since - SLOWEST_COMMIT)
            task_set.save(update_fields=["stocked_at"])


def has_new_chats(task_set: TaskSet) -> bool:
    ended = task_set.study.dataset.usable_conversations()
    since = task_set.stocked_at and task_set.stocked_at - SLOWEST_COMMIT
    return (ended.filter(ended_at__gte=since) if since else ended).exists()


def _is_first(task_set: TaskSet) -> bool:
    return worker_stages_of(task_set.study.version)[0].name == task_set.name


def _check_early_start(task_set: TaskSet) -> None:
    name, earlier = task_set.name, stages_before(task_set.study.version, task_set.name)
    if len(earlier) != 1 or earlier[0].is_optional:
        raise InputError(
            f"{name}.while_waiting is for the stage that comes straight after the chat; remove it."
        )
    if not task_set.kind.can_start_early(task_set.settings):
        raise InputError(
            f"{name}.while_waiting needs items that can be made one chat at a time, "
            'so no ranking, rating, relevance or pairs, and sample = "unlimited"; change that, or remove it.'
        )


def _check_pay(task_set: TaskSet) -> None:
    amount = task_set.settings.per_item
    try:
        task_set.study.version.settings.pay.minor(amount)
    except ValueError as error:
        raise InputError(
            f"{task_set.name}.per_item is {amount}, but {error}; set what can be paid."
        ) from None


def _change_running(study: Study, task_set: TaskSet, folder: Path) -> None:
    name, section = task_set.name, study.version.values.get(task_set.name)
    remedy = "keep it as it was, or create another study on this dataset"
    if section is None:
        raise InputError(f"[{name}] cannot be removed, since workers have begun it; {remedy}.")
    first = leases_of(task_set).select_related("version").earliest("pk").version.values[name]
    fixed = [key for key in section if key not in CHANGEABLE and section[key] != first.get(key, section[key])]
    if is_settled(task_set) and section["answers_per_item"] != task_set.quota:
        fixed.append("answers_per_item")
    if fixed:
        raise InputError(f"{name}.{fixed[0]} cannot change, since workers have begun; {remedy}.")
    _check_pay(task_set)
    try:
        inputs = task_set.kind.read_inputs(task_set.settings, folder, openings_and_pairs(study.dataset))
    except MissingInput:
        inputs = task_set.inputs  # they were stored when the stage opened
    if not task_set.kind.has_same_inputs(task_set.inputs, inputs):
        raise InputError(f"A file of [{name}] has changed, but workers have begun; {remedy}.")
    if more := section["answers_per_item"] - task_set.quota:
        task_set.items.filter(is_gold=False).update(places=F("places") + more)
    if not is_settled(task_set):  # it is reviewed under the new quota and filter before it is called done
        state = State.WAITING if task_set.state == State.WAITING else State.OPEN
        TaskSet.objects.filter(pk=task_set.pk).update(
            quota=section["answers_per_item"], state=state, frozen_choice=None
        )
        record_choice(task_set)


def _open(task_set: TaskSet) -> None:
    task_set.state, task_set.notes = State.OPEN, _make_items(task_set)
    task_set.save(update_fields=["state", "notes"])


def _make_items(task_set: TaskSet, ended_since: datetime | None = None) -> list[str]:
    """Those that it lacks. Returns notes on what was left out."""
    study, settings = task_set.study, task_set.settings
    splits = study.version.settings.splits
    split_dataset(study.dataset, splits.train, splits.seed)
    everything = task_set.kind.read_openings(study.dataset, ended_since, splits.seed)
    kept = everything if task_set.name == PickTheBest.name else chosen_earlier(study, everything)
    in_splits = [opening for opening in kept if opening.split in settings.splits]
    usable = [opening for opening in in_splits if opening.has_picture]
    left_out = {
        "in other splits": sum(opening.split not in settings.splits for opening in everything),
        "without a picture": len(in_splits) - len(usable),
    }
    notes = [
        f"left out {counted(count, task_set.kind.source)} {why}" for why, count in left_out.items() if count
    ]

    random = Random(f"{splits.seed}:{task_set.name}")
    drafts = list(task_set.kind.draft_items(settings, usable, inputs_of(task_set), random))
    if task_set.stocked_at:
        made = task_set.items.exclude(retired_for=WITHDRAWN)
        made = made.filter(topic__in=[topic_of(each) for each in usable]) if ended_since else made
        rows = list(made.values_list("conversation", "topic", "task", KT("panels__0__question")))
        known = {row[1:] for row in rows}
        known |= {(row[0], row[2]) for row in rows}  # a redaction changes the topic
        drafts = [each for each in drafts if known.isdisjoint(_identities(each))]
    random.shuffle(drafts)
    chosen = task_set.kind.take_up(study, [draft for draft in drafts if not draft.is_gold][: settings.sample])
    _store(task_set, [*chosen, *(draft for draft in drafts if draft.is_gold)] if chosen else [], everything)
    return [*notes, *task_set.inputs.get("notes", []), *task_set.kind.remarks(chosen)]


def _identities(draft: Draft) -> list[tuple[object, ...]]:
    first = draft.shown[0]
    question = "" if draft.task == "question" else first.question
    return [(topic_of(first), draft.task, question), (first.conversation_id, draft.task)]


def _store(task_set: TaskSet, drafts: Sequence[Draft], everything: Sequence[Opening]) -> None:
    speakers: defaultdict[int, set[str]] = defaultdict(set)
    for opening in everything:
        speakers[topic_of(opening)] |= opening.speakers
    items = []
    for lot, draft in enumerate(drafts, task_set.items.count()):
        topic, *others = map(topic_of, draft.shown)
        panels = [
            {
                "conversation": each.public_id,
                "image": each.image_id,
                "context": each.context,
                "question": "" if draft.task == "question" else each.question,
            }
            | ({"beside": each.beside} if each.beside else {})
            for each in draft.shown
        ]
        items.append(
            Item(
                task_set=task_set,
                conversation_id=draft.shown[0].conversation_id,
                task=draft.task,
                split=draft.shown[0].split,
                panels=panels,
                content=draft.content,
                topic=topic,
                other_topics=others,
                is_gold=draft.is_gold,
                lot=lot,
                places=0 if draft.is_gold else task_set.quota,
            )
        )
    Item.objects.bulk_create(items, BATCH)
    writers = sole_writers({text for draft in drafts for text in draft.quoted})
    authors = (
        Author(item=item, pseudonym=pseudonym)
        for item, draft in zip(items, drafts, strict=True)
        for pseudonym in {
            name for each in (*draft.shown, *draft.borrowed) for name in speakers[topic_of(each)]
        }
        | {writers[text] for text in draft.quoted if text in writers}
    )
    Author.objects.bulk_create(authors, BATCH)
