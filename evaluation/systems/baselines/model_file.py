"""A model or a checkpoint as one safetensors file, which runs no code when it is opened."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crowdchat.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor

MODEL_FORMAT = 1
_TEXTS = "texts.json"  # a tensor of bytes, since a header is limited to 100 MB


@dataclass(frozen=True)
class ModelFile:
    card: dict[str, Any]  # short: what it is, and how it was made
    texts: dict[str, Any]  # long: vocabulary, idf table, references to retrieve
    tensors: dict[str, "Tensor"]

    def save(self, path: Path) -> None:
        import torch  # noqa: PLC0415
        from safetensors.torch import save_file  # noqa: PLC0415

        texts = torch.frombuffer(bytearray(json.dumps(self.texts).encode()), dtype=torch.uint8)
        tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in self.tensors.items()}
        card = json.dumps({"format_version": MODEL_FORMAT, **self.card})
        save_file(tensors | {_TEXTS: texts}, path, {"crowdchat": card})

    @classmethod
    def load(cls, path: Path) -> "ModelFile":
        from safetensors import SafetensorError, safe_open  # noqa: PLC0415
        from safetensors.torch import load_file  # noqa: PLC0415

        try:
            with safe_open(path, "pt") as file:
                card = json.loads((file.metadata() or {})["crowdchat"])
            if card["format_version"] > MODEL_FORMAT:
                raise InputError(f"{path} was written by a newer crowdchat; upgrade to open it.")
            tensors = load_file(path)
            return cls(card, json.loads(tensors.pop(_TEXTS).numpy().tobytes()), tensors)
        except (OSError, SafetensorError, KeyError, ValueError) as error:
            raise InputError(
                f"{path} is missing, damaged or not a crowdchat model; `crowdchat model export` writes one."
            ) from error


def prefixed(prefix: str, tensors: Mapping[str, "Tensor"]) -> dict[str, "Tensor"]:
    return {f"{prefix}.{name}": tensor for name, tensor in tensors.items()}


def under(prefix: str, tensors: Mapping[str, "Tensor"]) -> dict[str, "Tensor"]:
    start = f"{prefix}."
    return {name.removeprefix(start): tensor for name, tensor in tensors.items() if name.startswith(start)}
