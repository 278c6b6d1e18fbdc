import os
from pathlib import Path

import click
from pydantic import ValidationError

from crowdchat.cli.shared import json_option, report
from crowdchat.corpus.queries import find_dataset
from crowdchat.errors import InputError
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.processes.child import NICENESS
from crowdchat.runtime.terminal import counted, note
from crowdchat.studies.models import Study
from crowdchat.studies.validation_errors import explain
from evaluation.analysis.lexicon import read_lexicon
from evaluation.release.building import write_release
from evaluation.release.card import summary_of
from evaluation.release.settings import ReportSettings
from evaluation.release.sources import inherited_settings
from evaluation.release.stage import lexicon_of, report_settings


@click.command()
@click.argument("name")
@click.option(
    "--out", type=click.Path(path_type=Path), required=True, help="A new folder, or an earlier release's."
)
@click.option(
    "--images",
    type=click.Choice(["files", "urls"], case_sensitive=False),
    help="Default: report.images, or files.",
)
@click.option(
    "--licence", "--license", help="Of the text and ratings, such as cc-by-4.0. Default: report.licence."
)
@click.option("--title", help="Default: report.title, or NAME.")
@click.option("--concreteness", type=click.Path(path_type=Path), help="Default: report.concreteness.")
@json_option
def release(name: str, out: Path, concreteness: Path | None, as_json: bool, **flags: str | None) -> None:
    """Write a study or a dataset as a folder to publish: data, images, card, scores, tables and figures."""
    with open_home(create=False):
        os.nice(NICENESS)
        study = Study.objects.filter(name=name).first()
        given = {key: value for key, value in flags.items() if value is not None}
        usual = report_settings(study) if study else inherited_settings(find_dataset(name))
        try:
            settings = ReportSettings.model_validate(dict(usual) | given)
        except ValidationError as invalid:
            raise InputError(f"--{explain(invalid, ReportSettings)}.") from None
        lexicon = read_lexicon(concreteness, settings.abstract_below) if concreteness else lexicon_of(study)
        done = write_release(name, out, settings, lexicon)
    data = {key: done.facts[key] for key in ("name", "conversations", "splits", "references")}
    data |= {"out": str(out), "files": done.files, "sha256": done.digest, "warnings": done.warnings}
    report(as_json, data, f"Wrote {counted(done.files, 'file')} to {out}: {summary_of(done.facts)}")
    for warning in done.warnings:
        note(warning)
