"""Fetches the pretrained models before the tests, which themselves reach no other host."""

from importlib import import_module

import pytest
from huggingface_hub import hf_hub_download, snapshot_download, try_to_load_from_cache

from evaluation.systems.baselines.settings import DEFAULT_VLM, VGG

BACKBONES = {"facebook/dinov2-small": 384, "microsoft/resnet-50": 2048, VGG: 4096}


def fetched(name):
    """Return the file of a model's weights, or skip the test."""
    return try_to_load_from_cache(name, "model.safetensors") or pytest.skip(f"{name} has not been fetched")


if __name__ == "__main__":
    for name in BACKBONES:
        for file in ("model.safetensors", *["config.json", "preprocessor_config.json"] * (name != VGG)):
            hf_hub_download(name, file)
    snapshot_download(DEFAULT_VLM, allow_patterns=["*.json", "*.txt", "*.jinja", "model.safetensors"])
    # Compiled once here, and not by several tests at the same moment.
    for module in (
        *("transformers.models.dinov2.modeling_dinov2", "datasets", "mlcroissant", "moto.server"),
        *("openai", "fastapi"),
    ):
        import_module(module)
