"""The `crowdchat` command. Each command imports what it needs once its home is open."""

import click

from annotation.commands import rater
from crowdchat.console.commands import account, serve
from crowdchat.corpus.commands import export, import_file, split
from crowdchat.corpus.dialogs.commands import options
from crowdchat.corpus.images.commands import catalogue
from crowdchat.marketplaces.emulators.commands import emulate
from crowdchat.recruiting.commands.pay import audit, pay, settle
from crowdchat.recruiting.commands.study import study
from crowdchat.recruiting.commands.worker import worker
from crowdchat.rehearsal.commands import rehearse
from crowdchat.runtime.commands import manage
from crowdchat.runtime.terminal import CommandGroup
from crowdchat.upkeep.commands import backup, doctor, restore
from evaluation.commands.analyse import analyse
from evaluation.commands.candidates import candidates, evaluate
from evaluation.commands.jobs import job
from evaluation.commands.rank import rank
from evaluation.commands.release import release
from evaluation.commands.report import report
from evaluation.commands.saved import model
from evaluation.commands.score import score
from evaluation.commands.search import search
from evaluation.commands.systems import features, generate, train
from lobby.commands import demo, init


@click.group(
    cls=CommandGroup,
    commands=[
        *(demo, init, study, serve, rehearse, import_file, split, export, report, rater, score, manage),
        *(pay, audit, settle, worker, emulate, analyse, release, account, backup, restore, doctor),
        *(options, features, train, generate, rank, search, candidates, evaluate, job, model, catalogue),
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="crowdchat")
def main() -> None:
    """Collect conversations about images from crowd workers.

    All state lives in the folder named by CROWDCHAT_HOME (default ./crowdchat-data).
    """
