from pathlib import Path

import click

from crowdchat.cli.serve import address_options
from crowdchat.cli.shared import private_urls_option
from crowdchat.errors import InputError
from crowdchat.runtime.processes.site import open_site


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
    with open_site(host, port, public_url) as (home, supervisor):
        from crowdchat.cli.site import run_demo  # noqa: PLC0415 (Django is set up only now)

        run_demo(home, supervisor, images, allow_private_urls, with_sample=not no_sample)
