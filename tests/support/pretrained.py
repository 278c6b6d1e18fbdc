"""Fetches the pretrained backbones before the tests, which themselves reach no other host."""

from importlib import import_module

from huggingface_hub import hf_hub_download

BACKBONES = {"facebook/dinov2-small": 384, "microsoft/resnet-50": 2048}

if __name__ == "__main__":
    for name in BACKBONES:
        for file in ("config.json", "preprocessor_config.json", "model.safetensors"):
            hf_hub_download(name, file)
    # Compiled once here, and not by several tests at the same moment.
    for module in ("transformers.models.dinov2.modeling_dinov2", "datasets", "mlcroissant", "moto.server"):
        import_module(module)
