"""The studies of `crowdchat demo`."""

from pathlib import Path

from crowdchat.background.console_jobs import console_jobs_of, enqueue, restart
from crowdchat.corpus.models import Dataset
from crowdchat.errors import InputError
from crowdchat.runtime.home import Home
from crowdchat.runtime.models import ConsoleJob
from crowdchat.studies.actions.lifecycle import ImageOptions, create_study, launch_study, update_study
from crowdchat.studies.models import Study
from crowdchat.studies.studyfile import load_study_file
from lobby.starter import write_starter

DEMO_NAME, SAMPLE_NAME = "demo", "sample"
DEMO_SETTINGS = {
    "chat.practice_bot_after_seconds": 10,
    "chat.repeat_partners": True,
    "chat.target_conversations": "unlimited",
}


def enqueue_sample() -> None:
    """Have the sample study made, unless it is finished or its name is taken by something real."""
    earlier = console_jobs_of(SAMPLE_NAME, SAMPLE_NAME)
    is_taken = any(each.objects.filter(name=SAMPLE_NAME).exists() for each in (Study, Dataset))
    restart(earlier.exclude(state=ConsoleJob.State.DONE))
    if not (is_taken or earlier.exists()):
        enqueue(SAMPLE_NAME, SAMPLE_NAME)


def open_demo_study(home: Home, images: Path | None, options: ImageOptions) -> None:
    """Create the study that visitors try, or bring it up to date, and open it."""
    study = Study.objects.filter(name=DEMO_NAME).first()
    if study and study.purpose != Study.Purpose.DEMO:
        raise InputError(
            f'{home.path} holds a real study named "{DEMO_NAME}"; set CROWDCHAT_HOME to another folder.'
        )
    folder = home.path / DEMO_NAME
    if not (folder / "study.toml").exists():
        write_starter(folder, "igc")
    file = load_study_file(folder, DEMO_SETTINGS | ({"images": str(images.resolve())} if images else {}))
    if study:
        update_study(study, file, options)
    else:
        create_study(file, options, Study.Purpose.DEMO)
    Study.objects.filter(name=DEMO_NAME).update(state=Study.State.OPEN)  # even once closed
    launch_study(Study.objects.get(name=DEMO_NAME))
