"""The slow work behind the console's forms."""

from crowdchat.background.console_jobs import Desk
from crowdchat.console.folders import STUDY_FILE, folder_of, read_draft
from crowdchat.corpus.exporting import STATUSES, export_dataset
from crowdchat.corpus.formats import RANKS
from crowdchat.corpus.formats.registry import EXPORT_FORMATS, FORMATS
from crowdchat.files import replacing
from crowdchat.recruiting.actions import studies
from crowdchat.studies.actions.lifecycle import ImageOptions
from crowdchat.studies.models import Study
from crowdchat.studies.queries import find_study

SETUP, EXPORT = "setup", "export"
MOST_PROBLEMS_KEPT = 100


def apply_setup(desk: Desk) -> None:
    name, text = desk.errand.subject, desk.errand.arguments["text"]
    options = ImageOptions(on_progress=desk.progress, is_upload=True)
    apply = studies.update if Study.objects.filter(name=name).exists() else studies.create
    try:
        apply(read_draft(name, text), options)
    finally:
        if options.summary:
            left_out = options.summary.left_out
            desk.result |= {
                "images": options.summary.usable,
                "lost": len(left_out),
                "left_out": left_out[:MOST_PROBLEMS_KEPT],
            }
    with replacing(folder_of(name) / STUDY_FILE, force=True) as kept:
        kept.write(text.encode())


def export_choices() -> dict[str, tuple[str, ...]]:
    return {"format": tuple(name for name in EXPORT_FORMATS if name != RANKS), "status": STATUSES}


def make_export(desk: Desk) -> None:
    study, (format, status) = (
        find_study(desk.errand.subject),
        map(desk.errand.arguments.get, ("format", "status")),
    )
    ending = FORMATS[str(format)].ending
    export_dataset(
        study.dataset, str(format), desk.folder / f"{study.name}-{status}.{ending}", status=str(status)
    )
