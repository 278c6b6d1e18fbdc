"""Record what each finished [best] stage kept, by the rule that it had when this was written."""

import math
import unicodedata
from collections import defaultdict
from decimal import Decimal
from hashlib import sha256
from statistics import fmean
from typing import Any

from django.db import migrations


def kept_by(task_set: Any, leases: Any) -> list[str]:
    if task_set.frozen_choice:
        return list(task_set.frozen_choice["kept"])
    settings, given = task_set.study.versions.latest("number").values["best"], defaultdict(list)
    counted = leases.filter(item__task_set=task_set, item__retired_for="", state="answered", excluded=False)
    for panels, answer in counted.values_list("item__panels", "answer"):
        for panel, value in zip(panels, answer["values"], strict=True):
            is_rank = settings["method"] == "rank"
            given[panel["conversation"]].append(
                (len(panels) - value) / (len(panels) - 1) if is_rank else value
            )
    ranked = sorted(given, key=lambda each: (-fmean(given[each]), sha256(each.encode()).digest()))
    if settings["method"] == "vet":
        return [each for each in ranked if fmean(given[each]) > 1.5]
    return ranked[: math.ceil(Decimal(settings["keep_share"]) * len(ranked))]


def record_choices(apps: Any, schema_editor: Any) -> None:
    TaskSet, Lease = (apps.get_model("crowdchat_annotation", name) for name in ("TaskSet", "Lease"))
    Turn, Choice = (apps.get_model("crowdchat_corpus", name) for name in ("Turn", "Choice"))
    for task_set in TaskSet.objects.filter(name="best", state="done"):
        turns = Turn.objects.filter(
            conversation__dataset=task_set.study.dataset_id, conversation__status="complete", number__lte=2
        ).exclude(conversation__review="excluded")
        openings: dict[str, tuple[object, ...]] = {}
        numbers = {}
        for pk, public_id, image, text in turns.order_by("number").values_list(
            "conversation", "conversation__public_id", "conversation__image", "text"
        ):
            line = " ".join(unicodedata.normalize("NFC", text).split())
            openings[public_id], numbers[public_id] = (*openings.get(public_id, (image,)), line), pk
        shown = task_set.items.filter(retired_for="").values_list("panels", flat=True)
        judged = {openings.get(panel["conversation"]) for panels in shown for panel in panels}
        kept = {openings.get(each) for each in kept_by(task_set, Lease.objects)}
        Choice.objects.bulk_create(
            Choice(conversation_id=numbers[public_id], study=task_set.study.name, kept=opening in kept)
            for public_id, opening in openings.items()
            if opening in judged
        )


class Migration(migrations.Migration):
    dependencies = [("crowdchat_annotation", "0003_needed_seconds"), ("crowdchat_corpus", "0007_choices")]

    operations = [migrations.RunPython(record_choices, migrations.RunPython.noop, elidable=True)]
