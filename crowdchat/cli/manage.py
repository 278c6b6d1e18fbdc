import click

from crowdchat.runtime.bootstrap import run_django_command


@click.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def manage(arguments: tuple[str, ...]) -> None:
    """Run one of Django's commands, as manage.py does."""
    run_django_command(["crowdchat manage", *arguments])
