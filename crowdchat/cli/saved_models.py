"""Saved models."""

from pathlib import Path
from typing import Any

import click

from crowdchat.cli.shared import PATH, json_option, out_option, report
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.terminal import counted
from evaluation.models import SavedModel
from evaluation.systems import saved
from evaluation.systems.baselines.settings import PAPER_TASKS, plural_of


def model_as_json(model: SavedModel) -> dict[str, Any]:
    return {**model.card, "name": model.name, "created_at": model.created_at.isoformat()}


def model_as_text(model: SavedModel) -> str:
    card = model.card
    data = card["data"]
    lines = [
        f'"{model.name}": {card["system"]} for {plural_of(card["task"])}, with seed {card["seed"]}',
        f"Trained on {counted(data['references'], 'reference')} of {counted(data['items'], 'item')} "
        f'of "{data["name"]}" (fingerprint {data["fingerprint"][:12]})',
    ]
    if data["without_picture"]:
        lines.append(f"Left out {counted(data['without_picture'], 'item')} without a picture")
    if data["validated_on"]:
        lines.append(f"Tuned on {counted(data['validation_items'], 'item')}: {data['validated_on']}")
    else:
        lines.append(
            "It had no validation data, so it ran every epoch"
            + " and cannot rerank" * (card["task"] in PAPER_TASKS)
        )
    if card.get("simulator"):
        lines.append(f'Its simulator was "{card["simulator"]}"')
    if card.get("perplexity"):
        best = min(card["history"], key=lambda epoch: epoch["validation_loss"])["epoch"]
        lines.append(
            f"Validation perplexity {card['perplexity']:.2f}, at epoch {best} of {len(card['history'])}"
        )
    for key, label in (
        ("tuned", "Chosen"),
        ("smoothed_bleu", "Smoothed BLEU in tuning"),
        ("validation", "In validation"),
    ):
        if key in card:
            lines.append(f"{label}: {', '.join(f'{name} {value:.4g}' for name, value in card[key].items())}")
    return "\n  ".join(lines)


@click.group()
def model() -> None:
    """List, export, add and remove saved models."""


@model.command("list")
@json_option
def list_models(as_json: bool) -> None:
    """Every saved model, with how it was made."""
    with open_home(create=False):
        models = list(SavedModel.objects.order_by("pk"))
    nothing = "No model has been saved yet; `crowdchat train` makes one."
    report(
        as_json,
        {"models": list(map(model_as_json, models))},
        "\n".join(map(model_as_text, models)) or nothing,
    )


@model.command()
@click.argument("name")
@out_option("The .safetensors file to write.", required=True)
@json_option
def export(name: str, out: Path, as_json: bool) -> None:
    """Copy a model to one file, with its settings, seed and data fingerprint."""
    with open_home(create=False):
        saved.export_model(saved.find_model(name), out)
    report(as_json, {"name": name, "out": str(out)}, f'Wrote "{name}" to {out}.')


@model.command()
@click.argument("file", type=PATH)
@click.option("--name", default="", help="Default: the file's name.")
@json_option
def add(file: Path, name: str, as_json: bool) -> None:
    """Add a model that was exported from another home."""
    with open_home():
        added = saved.add_model(file, name)
    report(as_json, model_as_json(added), f"Added {model_as_text(added)}")


@model.command()
@click.argument("name")
@json_option
def remove(name: str, as_json: bool) -> None:
    """Delete a model's file. The candidates that it wrote are kept."""
    with open_home(create=False):
        saved.remove_model(saved.find_model(name))
    report(as_json, {"name": name}, f'Removed "{name}".')
