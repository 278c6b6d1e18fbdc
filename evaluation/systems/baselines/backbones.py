"""Turning pictures into feature vectors with a pretrained network."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from crowdchat.errors import InputError
from evaluation.systems.baselines.hub import loading
from evaluation.systems.baselines.network import best_device
from evaluation.systems.baselines.settings import BACKBONES, REGIONS_ACROSS, VGG
from evaluation.systems.baselines.vgg import Vgg16, load_vgg, prepare_for_vgg

BATCH_SIZES = {"cpu": 16, "cuda": 128}
READERS = {"cpu": 2, "cuda": 12}
_REMEDY = f"check the name and the connection, or choose {', '.join(BACKBONES)} or a local path"


class Backbone:
    """`name` is a Hugging Face vision model or its folder; or VGG, or a file of its weights."""

    prepare: Callable[[Image.Image], Tensor]

    def __init__(self, name: str, *, with_regions: bool = False) -> None:
        self.name, self.with_regions, self.device = name, with_regions, best_device()
        self.pooled_width = 0  # known once an image has been encoded
        self.network: torch.nn.Module
        with loading(name, "an image backbone", _REMEDY):
            if name == VGG or Path(name).is_file():
                weights = hf_hub_download(VGG, "model.safetensors") if name == VGG else name
                self.network, self.prepare = load_vgg(Path(weights)), prepare_for_vgg
            else:
                from transformers import AutoImageProcessor, AutoModel  # noqa: PLC0415

                processor = AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
                model = AutoModel.from_pretrained(name, dtype=torch.float32, trust_remote_code=False)
                self.network = getattr(model, "vision_model", model)  # of a model that also reads text
                self.prepare = lambda image: processor(image, return_tensors="pt")["pixel_values"][0]
        self.network.to(self.device).eval()

    @torch.no_grad()
    def encode(self, pixels: Tensor) -> NDArray[np.float16]:
        """A vector for each image; with regions, theirs follow it."""
        if isinstance(self.network, Vgg16):
            pooled: Tensor | None = self.network.pool(maps := self.network.features(pixels.to(self.device)))
        else:
            output = self.network(pixels.to(self.device))
            pooled, maps = (getattr(output, name, None) for name in ("pooler_output", "last_hidden_state"))
        if pooled is None:
            raise InputError(f'"{self.name}" gives no single vector for an image; choose another backbone.')
        parts = [pooled.flatten(1), *([_regions(maps)] if self.with_regions else [])]
        limit = torch.finfo(torch.half).max
        self.pooled_width = parts[0].shape[1]
        return torch.cat(parts, 1).clamp(-limit, limit).half().cpu().numpy()

    def extract(
        self, pictures: Sequence[str], open_picture: Callable[[str], Image.Image]
    ) -> Iterator[tuple[Sequence[str], NDArray[np.float16]]]:
        """Batch by batch. Other threads read the next two batches while the network runs."""
        size = BATCH_SIZES[self.device.type]
        ahead: deque[Future[Tensor]] = deque()
        with ThreadPoolExecutor(READERS[self.device.type]) as readers:
            for start in range(0, len(pictures), size):
                unread = pictures[start + len(ahead) : start + 3 * size]
                ahead.extend(
                    readers.submit(lambda key: self.prepare(open_picture(key)), key) for key in unread
                )
                batch = pictures[start : start + size]
                yield batch, self.encode(torch.stack([ahead.popleft().result() for _ in batch]))


def _regions(maps: Tensor) -> Tensor:
    """Row by row, from a convolutional network's last maps or a transformer's last tokens."""
    if maps.dim() == 3:  # the tokens that are no patch come first
        side = math.isqrt(maps.shape[1])
        maps = maps[:, -side * side :].transpose(1, 2).reshape(len(maps), -1, side, side)
    return torch.nn.functional.adaptive_avg_pool2d(maps, REGIONS_ACROSS).flatten(2).transpose(1, 2).flatten(1)
