import click

from crowdchat.errors import InputError
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.terminal import json_option, report


@click.command()
@click.argument("ruling", type=click.Choice(["keep", "exclude", "auto"]))
@click.argument("name")
@click.argument("worker")
@click.option("--stage", help="Only in this stage. Default: every judged stage that they worked in.")
@json_option
def rater(ruling: str, name: str, worker: str, stage: str | None, as_json: bool) -> None:
    """Overrule the spammer filter for a worker of a study, by pseudonym or id; `auto` undoes that.

    No answer is deleted and no pay changes. Items that fall below their quota are offered again.
    """
    with open_home(create=False):
        from django.db.models import Q

        from annotation.actions.review import overrule
        from annotation.kinds.base import JudgedSettings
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
            if stage in (None, each.name)
            and isinstance(each.settings, JudgedSettings)
            and leases_of(each).filter(worker=found.pk if found else 0).exists()
        ]
        if not worker or found is None or not task_sets:
            where = f'the stage "{stage}"' if stage else "any stage with a filter"
            raise InputError(
                f'"{worker}" has not worked in {where} of "{name}"; the console lists its workers.'
            )
        for task_set in task_sets:
            overrule(task_set.pk, found, "" if ruling == "auto" else ruling)
        status = study_status(study)
    who = found.pseudonym
    outcomes = [
        f"{who} is {'excluded' if who in status[each.name]['excluded'] else 'kept'} in {each.name}."
        for each in task_sets
    ]
    report(as_json, status, "\n".join(outcomes))
