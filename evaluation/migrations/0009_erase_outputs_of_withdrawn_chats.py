"""Earlier withdrawals left what systems had written for the worker's chats, which may repeat their words."""

from typing import Any

from django.db import migrations

WITHDRAWN = "[withdrawn]"


def erase_outputs(apps: Any, schema_editor: Any) -> None:
    chats = apps.get_model("crowdchat_corpus", "Conversation").objects.filter(reason="withdrawn")
    if not (ids := set(chats.values_list("dataset", "public_id"))):
        return
    apps.get_model("crowdchat_evaluation", "Candidate").objects.filter(conversation__in=chats).delete()
    for item in apps.get_model("crowdchat_annotation", "Item").objects.filter(conversation__in=chats):
        for option in item.content.get("options", []):
            if not {"human", "(control)"}.intersection(option["systems"]):
                option["text"] = WITHDRAWN
        item.save(update_fields=["content"])
    for task_set in apps.get_model("crowdchat_annotation", "TaskSet").objects.filter(name="rating"):
        for row in (*task_set.inputs.get("candidates", []), *task_set.inputs.get("gold", [])):
            if (task_set.study.dataset_id, row[0]) in ids:
                row[2] = WITHDRAWN
        task_set.save(update_fields=["inputs"])


class Migration(migrations.Migration):
    dependencies = [
        ("crowdchat_evaluation", "0008_chat_models_finish"),
        ("crowdchat_annotation", "0004_record_choices"),
        ("crowdchat_corpus", "0009_removals"),
    ]

    operations = [migrations.RunPython(erase_outputs, migrations.RunPython.noop, elidable=True)]
