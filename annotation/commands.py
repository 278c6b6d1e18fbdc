import click

from crowdchat.errors import InputError
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.terminal import json_option, report


@click.command()
@click.argument("ruling", type=click.Choice(["keep", "exclude", "auto"]))
@click.argument("name")
@click.argument("worker")
@click.option("--stage", help="Only in this stage. Default: every annotation stage that they worked in.")
@json_option
def rater(ruling: str, name: str, worker: str, stage: str | None, as_json: bool) -> None:
    """Keep or exclude a worker's answers, whatever the filter finds; `auto` undoes that.

    No answer is deleted and no pay changes. Items that fall below their quota are offered again.
    """
    with open_home(create=False):
        from django.db import transaction
        from django.db.models import Q

        from annotation.actions.review import overrule
        from annotation.queries import leases_of
        from crowdchat.studies.models import Worker
        from crowdchat.studies.queries import find_study, study_status

        study = find_study(name)
        found = Worker.objects.filter(
            Q(pseudonym=worker) | Q(external_id=worker), participations__study=study
        ).first()
        task_sets = [
            each
            for each in study.task_sets.order_by("pk")
            if stage in (None, each.name) and leases_of(each).filter(worker=found.pk if found else 0).exists()
        ]
        if not worker or found is None or not task_sets:
            where = f'the stage "{stage}"' if stage else "any annotation stage"
            raise InputError(
                f'"{worker}" has not worked in {where} of "{name}"; the console lists its workers.'
            )
        with transaction.atomic():
            for task_set in task_sets:
                overrule(task_set.pk, found, "" if ruling == "auto" else ruling)
        status = study_status(study)
    who = found.pseudonym
    outcomes = [
        f"{who} is {'excluded' if who in status[each.name]['excluded'] else 'kept'} in {each.name}, "
        f"which has {status[each.name]['answers']:,} of {status[each.name]['wanted']:,} answers."
        for each in task_sets
    ]
    report(as_json, status, "\n".join(outcomes))
