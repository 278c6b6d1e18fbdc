import click

from annotation.actions.review import rule_on_rater
from crowdchat.cli.shared import json_option, report
from crowdchat.recruiting.status import study_summary
from crowdchat.runtime.bootstrap import open_home
from crowdchat.studies.queries import find_study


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
        study = find_study(name)
        found, stages = rule_on_rater(study, worker, ruling, stage)
        status = study_summary(study)
    who, by_stage = found.pseudonym, status.by_stage
    outcomes = [
        f"{who} is {'excluded' if who in by_stage[each]['excluded'] else 'kept'} in {each}, "
        f"which has {by_stage[each]['answers']:,} of {by_stage[each]['wanted']:,} answers."
        for each in stages
    ]
    report(as_json, status.as_json(), "\n".join(outcomes))
