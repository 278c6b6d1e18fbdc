"""Ranking the answer options of Visual Dialog rounds."""

from pathlib import Path
from typing import Any

import click

from crowdchat.cli import job_options, systems
from crowdchat.cli.datasets import read_split
from crowdchat.cli.shared import force_option, json_option, report
from crowdchat.corpus.models import Dataset
from crowdchat.corpus.queries import find_dataset
from crowdchat.errors import InputError
from crowdchat.files import check_replaceable
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.terminal import counted
from evaluation.candidates.ranks_file import RANKS_FILE, write_job_ranks, write_ranks
from evaluation.jobs.planning import Planner, resolve
from evaluation.scoring.visdial import ranking_as_text
from evaluation.systems.baselines.counting import COUNTING_SYSTEMS, counting_ranker
from evaluation.systems.baselines.settings import ANSWER
from evaluation.systems.choices import read_choice


@click.command()
@click.argument("system")
@job_options.data_option
@click.option("--split", callback=read_split, help="[default: test; for frequency and random, all but train]")
@click.option("--out", type=click.Path(path_type=Path), required=True, help="The ranks file to write.")
@click.option(
    "--decoder",
    type=click.Choice(["ranking", "generating"], case_sensitive=False),
    default="ranking",
    show_default=True,
)
@click.option("--model", help="A saved model.")
@click.option(
    "--seed", type=click.IntRange(0), default=0, show_default=True, help="For frequency and random."
)
@job_options.again_option
@job_options.detach_option
@force_option
@json_option
def rank(
    system: str,
    data: str,
    split: str,
    out: Path,
    decoder: str,
    model: str | None,
    seed: int,
    again: bool,
    detach: bool,
    as_json: bool,
) -> None:
    """Rank each round's answer options, and print the metrics.

    SYSTEM is vd-concat, vd-attention, vd-text, a saved model of one of those, frequency or random.
    """
    if out.is_dir():
        raise InputError(f"--out takes a file, and {out} is a folder; give a name that ends in .json.")
    with open_home(create=False):
        dataset = find_dataset(data)
        systems.check_writable(out)
        check_replaceable(out, RANKS_FILE)
        if system.lower() in COUNTING_SYSTEMS:
            found = _rank_by_counting(system.lower(), dataset, split, seed, out)
        else:
            job_options.require_models_extra()
            choice = systems.with_trained_model(read_choice(system, {}, {"model": model}), ANSWER, dataset)
            if (resolved := resolve(choice, Path())).kind.family != "dialog":
                raise InputError(
                    f"{choice.label} cannot rank options; choose a vd- system, frequency or random."
                )
            planner = Planner(again)
            items = systems.choose_items(
                planner, resolved, dataset, ANSWER, split or "test", None, to_rank=True
            )
            job = planner.generation(resolved, ANSWER, dataset, items, ranker=decoder)
            systems.leave_word(job, choice.label, out)
            if not job_options.wait_or_detach([job], planner.started, detach, as_json):
                return
            found = write_job_ranks(job, out) | {"job": job.pk}
    text = f"Wrote the ranks of {counted(found['ranked'], 'round')} to {out}.\n{ranking_as_text(found)}"
    report(as_json, found | {"system": system, "out": str(out)}, text)


def _rank_by_counting(system: str, dataset: Dataset, split: str, seed: int, out: Path) -> dict[str, Any]:
    items = Planner().items(dataset, ANSWER)
    wanted = [
        each for each in items if each.options and (each.split == split if split else each.split != "train")
    ]
    if not wanted:
        where = f"in its {split}" if split else "outside its train"
        raise InputError(
            f'"{dataset.name}" has no round with options {where} split; '
            "choose another --split, or run `crowdchat options`."
        )
    answers = [text for each in items if each.split == "train" for text in each.references]
    if system == "frequency" and not answers:
        raise InputError(
            f'frequency counts the answers of the train split, and "{dataset.name}" has none; add one.'
        )
    ranker = counting_ranker(answers if system == "frequency" else [], seed)
    return write_ranks(dataset, ((item, ranker(item)) for item in wanted), out)
