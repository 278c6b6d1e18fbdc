"""The slow work behind the console's forms."""

from crowdchat.background.console_jobs import Desk
from crowdchat.console.folders import STUDY_FILE, folder_of, read_draft
from crowdchat.corpus.exporting import export_dataset
from crowdchat.corpus.formats import DENSE, ENDINGS, EXPORT_FORMATS
from crowdchat.corpus.images.importing import ImportReport
from crowdchat.files import replacing
from crowdchat.studies.actions.lifecycle import ImageOptions, create_study, update_study
from crowdchat.studies.models import Study
from crowdchat.studies.queries import find_study

SETUP, EXPORT = "setup", "export"
MOST_PROBLEMS_KEPT = 100


def apply_setup(desk: Desk) -> None:
    name, text = desk.errand.subject, desk.errand.arguments["text"]

    def summarise(done: ImportReport) -> None:
        left_out = [
            f"{each['image']}: it is the same picture as {each['same_as']}" for each in done.duplicates
        ]
        left_out += [f"{each['image']}: {each['reason']}" for each in done.problems]
        desk.result |= {
            "images": len(done.images),
            "lost": len(left_out),
            "left_out": left_out[:MOST_PROBLEMS_KEPT],
        }

    file, options = read_draft(name, text), ImageOptions(False, desk.progress, summarise, is_upload=True)
    if study := Study.objects.filter(name=name).first():
        update_study(study, file, options)
    else:
        create_study(file, options)
    with replacing(folder_of(name) / STUDY_FILE, force=True) as kept:
        kept.write(text.encode())


def export_choices() -> dict[str, tuple[str, ...]]:
    return {"format": (*EXPORT_FORMATS, DENSE), "status": ("complete", "unfinished", "all")}


def make_export(desk: Desk) -> None:
    study, (format, status) = (
        find_study(desk.errand.subject),
        map(desk.errand.arguments.get, ("format", "status")),
    )
    ending = "dense." * (format == DENSE) + ENDINGS.get(str(format), "csv")
    export_dataset(
        study.dataset, str(format), desk.folder / f"{study.name}-{status}.{ending}", status=str(status)
    )
