from pathlib import Path

import click

from crowdchat.cli.serve import address_options
from crowdchat.cli.shared import private_urls_option
from crowdchat.cli.study_files import importing_images
from crowdchat.console.serving import open_site, run_site
from crowdchat.errors import InputError
from crowdchat.runtime.home import Home

DEMO_NAME, SAMPLE_NAME = "demo", "sample"
DEMO_SETTINGS = {
    "chat.practice_bot_after_seconds": 10,
    "chat.repeat_partners": True,
    "chat.target_conversations": "unlimited",
}


@click.command()
@address_options
@click.option("--images", type=click.Path(path_type=Path), help="Your own folder, zip or table of images.")
@click.option("--no-sample", is_flag=True, help="Do not have bots and models make the finished sample study.")
@private_urls_option
def demo(
    host: str,
    port: int,
    public_url: str | None,
    images: Path | None,
    no_sample: bool,
    allow_private_urls: bool,
) -> None:
    """Run a study to try, in two windows or with the practice bot, beside a finished sample."""
    if images and not images.exists():
        raise InputError(f"--images names {images}, which does not exist; correct the path.")
    with open_site(host, port, public_url) as (home, listener):
        _open_demo_study(home, images, allow_private_urls)
        if not no_sample:
            _ask_for_sample()
        run_site(home, listener, only=DEMO_NAME)


def _ask_for_sample() -> None:
    """Unless it is finished, or its name is taken by something real."""
    from crowdchat.background.console_jobs import console_jobs_of, enqueue, restart
    from crowdchat.corpus.models import Dataset
    from crowdchat.runtime.models import ConsoleJob
    from crowdchat.studies.models import Study

    earlier = console_jobs_of(SAMPLE_NAME, SAMPLE_NAME)
    is_taken = any(each.objects.filter(name=SAMPLE_NAME).exists() for each in (Study, Dataset))
    restart(earlier.exclude(state=ConsoleJob.State.DONE))
    if not (is_taken or earlier.exists()):
        enqueue(SAMPLE_NAME, SAMPLE_NAME)


def _open_demo_study(home: Home, images: Path | None, allow_private_urls: bool) -> None:
    from crowdchat.studies.actions.lifecycle import create_study, launch_study, update_study
    from crowdchat.studies.models import Study
    from crowdchat.studies.studyfile import load_study_file
    from lobby.starter import write_starter

    study = Study.objects.filter(name=DEMO_NAME).first()
    if study and study.purpose != Study.Purpose.DEMO:
        raise InputError(
            f'{home.path} holds a real study named "{DEMO_NAME}"; set CROWDCHAT_HOME to another folder.'
        )
    folder = home.path / DEMO_NAME
    if not (folder / "study.toml").exists():
        write_starter(folder, "igc")
    file = load_study_file(folder, DEMO_SETTINGS | ({"images": str(images.resolve())} if images else {}))
    with importing_images(allow_private_urls) as options:
        if study:
            update_study(study, file, options)
        else:
            create_study(file, options, Study.Purpose.DEMO)
    Study.objects.filter(name=DEMO_NAME).update(state=Study.State.OPEN)  # even once closed
    launch_study(Study.objects.get(name=DEMO_NAME))
