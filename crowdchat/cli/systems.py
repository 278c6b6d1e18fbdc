"""Features, training and generation, one system at a time."""

import tempfile
from pathlib import Path
from typing import Any

import click

from crowdchat.cli import job_options
from crowdchat.cli.datasets import read_split
from crowdchat.cli.saved_models import check_model_name, model_as_text
from crowdchat.cli.shared import force_option, json_option, report
from crowdchat.corpus.models import Dataset
from crowdchat.corpus.outputs import LENGTH, MARKS, REFUSAL
from crowdchat.corpus.queries import find_dataset
from crowdchat.errors import InputError
from crowdchat.files import check_replaceable, is_forced
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.terminal import counted, note
from evaluation.candidates.reading import CANDIDATES_FILE, model_of, write_candidates
from evaluation.jobs.planning import Planner, Resolved, resolve
from evaluation.models import Job, SavedModel
from evaluation.reports.automatic import automatic_as_text, score_automatically
from evaluation.systems.baselines.items import Item
from evaluation.systems.baselines.settings import DEFAULT_BACKBONE, WHEN_GENERATING, backbone_named
from evaluation.systems.choices import Choice, local_or_named, read_choice
from evaluation.systems.datasets import shuffled
from evaluation.systems.leaks import seen_among
from evaluation.systems.saved import describe_model


@click.command()
@click.argument("name")
@job_options.backbone_option
@job_options.detach_option
@json_option
def features(name: str, backbone: str | None, detach: bool, as_json: bool) -> None:
    """Compute a dataset's image features ahead of time. Training and generation do it when they need to."""
    job_options.require_models_extra()
    with open_home(create=False):
        dataset, planner = find_dataset(name), Planner()
        backbone = local_or_named(backbone_named(backbone or DEFAULT_BACKBONE), Path())
        job = planner.features(dataset, backbone)
        if job_options.wait_or_detach([job], planner.started, detach, as_json):
            job.refresh_from_db()
            pictures = dataset.images.exclude(picture=None).values("picture").distinct().count()
            data = {"job": job.pk, "backbone": backbone, "pictures": pictures, "computed": job.total}
            report(
                as_json,
                data,
                f"Features of {counted(pictures, 'picture')} are cached; {job.total:,} are new.",
            )


@click.command()
@click.argument("system")
@job_options.data_option
@job_options.task_option
@click.option(
    "--validation", metavar="NAME", help="Stop and tune on this dataset's validation split instead."
)
@click.option(
    "--name", default="", callback=check_model_name, help="For the model. Default: DATA-SYSTEM-TASK."
)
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
    job_options.require_models_extra()
    with open_home(create=False):
        resolved, planner = resolve(choice, Path()), Planner(again)
        if resolved.saved or not resolved.kind.is_trained:
            raise InputError(f"{choice.label} needs no training; give it to `crowdchat generate`.")
        resolved.check_task(task := task or resolved.kind.tasks[0])
        job = planner.training(resolved, task, find_dataset(data), name)
        items = planner.training_data(resolved, task, find_dataset(data)).train
        is_searcher = resolved.kind.family == "searcher"
        if resolved.kind.reads_text and not (
            is_searcher or any(item.context or item.question for item in items)
        ):
            note(f'"{data}" has no contexts, so {resolved.system} will have no text to read.')
        if job.state == "done":
            note("This model was trained before, on the same data and settings; --again trains it afresh.")
        if job_options.wait_or_detach([job], planner.started, detach, as_json):
            card = describe_model(job.model)
            next_step = (
                f"crowdchat generate {card['name']} --data {data} --task {task} --out candidates.jsonl"
            )
            if task == "answer":
                next_step = f"crowdchat rank {card['name']} --data {data} --out ranks.json"
            if is_searcher:
                next_step = f"crowdchat search {card['name']} --data {data} --out report"
            report(as_json, card | {"job": job.pk}, f"{model_as_text(card)}\nNext: {next_step}")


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
    job_options.require_models_extra([choice])
    if out.is_dir() or out.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        raise InputError(f"--out takes a JSON Lines file, and not {out}; give a name that ends in .jsonl.")
    with open_home(create=False):
        dataset = find_dataset(data)
        if choice.kind:
            task = task or choice.kind.tasks[0]
            choice = with_trained_model(choice, task, dataset)
        resolved = resolve(choice, Path())
        resolved.check_task(task := task or resolved.kind.tasks[0])
        planner = Planner(again)
        items = choose_items(planner, resolved, dataset, task, split, sample)
        check_writable(out)
        check_replaceable(out, CANDIDATES_FILE)
        job = planner.generation(resolved, task, dataset, items)
        leave_word(job, choice.label, out)
        if job.state == "done":
            note("These candidates were written before; --again writes them afresh.")
        if job_options.wait_or_detach([job], planner.started, detach, as_json):
            show_candidates(job, choice.label, out, as_json)


def leave_word(job: Job, system: str, out: Path) -> None:
    """So that the file is written though this command has gone."""
    if out.is_file() or not out.exists():
        job.out = {"path": str(out.resolve()), "system": system, "force": is_forced()}
        job.save(update_fields=["out"])
        job.refresh_from_db()


def show_candidates(job: Job, system: str, out: Path, as_json: bool) -> None:
    written = write_candidates(job, system, out)
    groups = score_automatically(written)
    data = {
        "job": job.pk,
        "system": system,
        "model": model_of(job),
        "out": str(out),
        "candidates": len(written),
        "bleu": groups,
    }
    report(
        as_json, data, f"Wrote {counted(len(written), 'candidate')} to {out}.\n\n{automatic_as_text(groups)}"
    )
    if cut := sum(each.finish == LENGTH for each in written):
        note(f"{cut:,} of the candidates were cut off at a limit of length, and are marked so in `finish`.")
    if refused := sum(each.finish == REFUSAL for each in written):
        note(f"{refused:,} of the candidates are refusals, and are marked so in `finish`.")
    if empty := sum(not (each.text.strip() or each.finish in MARKS) for each in written):
        note(f"{empty:,} of the candidates are empty.")


def with_trained_model(choice: Choice, task: str, dataset: Dataset) -> Choice:
    """The newest trained on this dataset, or else the only one. A retriever without one is built."""
    kind = choice.kind
    if (
        kind is None
        or not kind.is_trained
        or choice.model
        or choice.data
        or task not in kind.tasks
        or (task == "response" and not kind.reads_text)
    ):
        return choice
    models = list(SavedModel.objects.filter(system=choice.system, task=task).order_by("-pk"))
    here = [model for model in models if model.card["data"]["name"] == dataset.name]
    if kind.family == "retriever" and (not models or set(choice.settings) - set(WHEN_GENERATING)):
        return choice
    if not models:
        raise InputError(
            f"No {choice.system} has been trained for the {task} task; "
            f"run `crowdchat train {choice.system} --data {dataset.name} --task {task}` first."
        )
    if len(models) > 1 and not here:
        raise InputError(
            f"Several models could be meant; choose with --model: {', '.join(m.name for m in models)}."
        )
    note(f'Using the model "{(here or models)[0].name}".')
    return choice.model_copy(update={"model": (here or models)[0].name})


def choose_items(
    planner: "Planner",
    system: "Resolved",
    dataset: Dataset,
    task: str,
    split: str,
    sample: int | None,
    *,
    to_rank: bool = False,
) -> "list[Item]":
    everything = [
        item for item in planner.items(dataset, task) if (item.options if to_rank else item.references)
    ]
    in_split = [item for item in everything if item.split == split]
    if not in_split:
        share = " --train 0.8" * (system.kind.is_trained and not system.saved)
        others = sorted({item.split for item in everything} - {""})
        remedy = (
            f"choose --split {' or '.join(others)}"
            if others
            else f"run `crowdchat split {dataset.name}{share}`"
        )
        remedy = remedy if everything else "run `crowdchat options`" if to_rank else "choose another --task"
        raise InputError(f'"{dataset.name}" has no {task} items in its {split} split; {remedy}.')
    usable = [item for item in in_split if item.picture or not system.kind.sees_image]
    if not usable:
        raise InputError(
            f'No image in the {split} split of "{dataset.name}" has a picture; import it with --images.'
        )
    if len(usable) < len(in_split):
        note(f"Left out {counted(len(in_split) - len(usable), 'item')} without a picture.")
    if system.saved and (seen := seen_among(usable, set(system.saved.seen))):
        note(f"The model was trained on {len(seen):,} of these images, so its scores are no fair test.")
    return sorted(shuffled(usable)[:sample], key=lambda item: item.key)


def check_writable(out: Path) -> None:
    """Before hours of work rather than after."""
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        if not out.exists():
            tempfile.TemporaryFile(dir=out.parent).close()
    except OSError as error:
        raise InputError(f"{out} cannot be written ({error.strerror}); choose another --out.") from error
