"""Features, training and generation, one system at a time."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from crowdchat.cli import job_options
from crowdchat.cli.datasets import read_split
from crowdchat.cli.job_options import wait_or_detach
from crowdchat.cli.saved_models import model_as_json, model_as_text
from crowdchat.cli.shared import force_option, json_option, report
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.terminal import counted, note
from evaluation.jobs import actions
from evaluation.reports.automatic import automatic_as_text
from evaluation.systems.choices import read_choice
from evaluation.systems.registry import SYSTEMS


@click.command()
@click.argument("name")
@job_options.backbone_option
@job_options.detach_option
@json_option
def features(name: str, backbone: str | None, detach: bool, as_json: bool) -> None:
    """Compute a dataset's image features ahead of time. Training and generation do it when they need to."""
    with open_home(create=False):
        done = wait_or_detach(actions.compute_features(name, backbone), detach, as_json)
    text = f"Features of {counted(done.pictures, 'picture')} are cached; {done.computed:,} are new."
    report(as_json, asdict(done), text)


@click.command()
@click.argument("system")
@job_options.data_option
@job_options.task_option
@click.option(
    "--validation", metavar="NAME", help="Stop and tune on this dataset's validation split instead."
)
@click.option("--name", default="", help="For the model. Default: DATA-SYSTEM-TASK.")
@job_options.backbone_option
@click.option("--epochs", type=int, help="At most this many passes over the data.  [default: 30]")
@click.option("--seed", type=int, help="[default: 0]")
@job_options.set_option
@job_options.again_option
@job_options.detach_option
@json_option
def train(
    system: str,
    data: str,
    task: str | None,
    name: str,
    settings: dict[str, Any],
    again: bool,
    detach: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Train v-gen, t-gen, vt-bow-gen, vt-rnn-gen, v-ret or vt-ret on a dataset's train split.

    For Visual Dialog: vd-concat, vd-attention or vd-text. For image search: relative-captioner,
    search-retriever, search-no-history or search-attributes.
    """
    choice = read_choice(system, settings, given)
    with open_home(create=False):
        submission = actions.train(choice, data, task, name=name, again=again)
        model = wait_or_detach(submission, detach, as_json)
    next_step = f"generate {model.name} --data {data} --task {model.task} --out candidates.jsonl"
    if SYSTEMS[model.system].can_rank:
        next_step = f"rank {model.name} --data {data} --out ranks.json"
    if SYSTEMS[model.system].can_search:
        next_step = f"search {model.name} --data {data} --out report"
    text = f"{model_as_text(model)}\nNext: crowdchat {next_step}"
    report(as_json, model_as_json(model) | {"job": model.job_id}, text)


@click.command()
@click.argument("system")
@job_options.data_option
@job_options.task_option
@click.option("--split", default="test", show_default=True, callback=read_split)
@click.option("--out", type=click.Path(path_type=Path), required=True, help="The JSON Lines file to write.")
@click.option(
    "--decoding",
    type=click.Choice(["greedy", "beam", "reranked"], case_sensitive=False),
    help="[default: beam]",
)
@click.option(
    "--model", help="A saved model; for vlm, a Hugging Face name, a folder, or the endpoint's model."
)
@click.option(
    "--endpoint", metavar="URL", help="For vlm: an OpenAI-compatible address, such as http://HOST/v1."
)
@click.option("--prompt", help="For vlm; {context} and {question} are filled in.")
@click.option("--name", help="What the file and the tables call this system.")
@click.option("--sample", type=click.IntRange(1), help="Only this many items, at random.")
@job_options.set_option
@job_options.again_option
@job_options.detach_option
@force_option
@json_option
def generate(
    system: str,
    data: str,
    task: str | None,
    split: str,
    out: Path,
    prompt: str | None,
    sample: int | None,
    settings: dict[str, Any],
    again: bool,
    detach: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Have a system write a candidate for each item of a split, and print its BLEU.

    SYSTEM is one that `train` knows, a saved model's name, vlm, or your own as FILE.py:CLASS.
    """
    choice = read_choice(system, settings, given | {f"{task or 'question'}_prompt": prompt})
    with open_home(create=False):
        submission = actions.generate(choice, data, out, task=task, split=split, sample=sample, again=again)
        done = wait_or_detach(submission, detach, as_json)
    text = f"Wrote {counted(done.candidates, 'candidate')} to {out}.\n\n{automatic_as_text(done.bleu)}"
    report(as_json, {key: value for key, value in vars(done).items() if key != "remarks"}, text)
    for remark in done.remarks:
        note(remark)
