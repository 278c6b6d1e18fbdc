"""Studies, jobs and seats name the demo's systems and the rehearsal's stand-in by their module, which has moved."""

import json
from hashlib import sha256
from typing import Any

from django.db import migrations
from django.db.models import F, JSONField, TextField, Value
from django.db.models.functions import Cast, Replace

MOVED = {
    "evaluation.sample.systems:": "evaluation.systems.samples:",
    "evaluation.partners:StandIn": "evaluation.systems.samples:StandIn",
}
JSON_COLUMNS = [
    ("crowdchat_studies", "StudyVersion", "values"),
    ("crowdchat_lobby", "ModelPartner", "spec"),
    ("crowdchat_runtime", "ConsoleJob", "arguments"),  # a set-up's holds the study file
]


def rename(apps: Any, schema_editor: Any) -> None:
    for old, new in MOVED.items():
        versions = apps.get_model("crowdchat_studies", "StudyVersion").objects.filter(text__contains=old)
        versions.update(text=Replace("text", Value(old), Value(new)))
        for app, model, column in JSON_COLUMNS:
            rows = apps.get_model(app, model).objects.alias(written=Cast(column, TextField()))
            renamed = Cast(Replace(F("written"), Value(old), Value(new)), JSONField())
            rows.filter(written__contains=old).update(**{column: renamed})
        for job in apps.get_model("crowdchat_evaluation", "Job").objects.filter(spec__system__startswith=old):
            job.spec["system"] = job.spec["system"].replace(old, new)
            if job.key:  # as submit_job makes it, so that the same request finds the finished job
                work = json.dumps([job.kind, job.spec, job.after_id], sort_keys=True)
                job.key = sha256(work.encode()).hexdigest()
            job.save(update_fields=["spec", "key"])


class Migration(migrations.Migration):
    dependencies = [
        ("crowdchat_evaluation", "0010_one_job_runner"),
        ("crowdchat_lobby", "0004_model_partners"),
    ]

    operations = [migrations.RunPython(rename, migrations.RunPython.noop, elidable=True)]
