"""VGG-16 as far as fc7, the paper's image features, from weights in timm's or torchvision's layout."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor, nn

from crowdchat.errors import InputError

BLOCKS = ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3))  # channels, and convolutions before each pooling
FC_SIZE = 4096
SHORT_SIDE, CROP = 256, 224
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_LAYERS = {"pre_logits.fc1": "fc6", "pre_logits.fc2": "fc7", "classifier.0": "fc6", "classifier.3": "fc7"}


class Vgg16(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.features, channels = nn.Sequential(), 3
        for width, convolutions in BLOCKS:
            for _ in range(convolutions):
                self.features.extend([nn.Conv2d(channels, width, 3, padding=1), nn.ReLU(inplace=True)])
                channels = width
            self.features.append(nn.MaxPool2d(2))
        self.fc6, self.fc7 = nn.Linear(channels * 7 * 7, FC_SIZE), nn.Linear(FC_SIZE, FC_SIZE)

    def pool(self, maps: Tensor) -> Tensor:
        return torch.relu(self.fc7(torch.relu(self.fc6(maps.flatten(1)))))


def load_vgg(path: Path) -> Vgg16:
    with torch.device("meta"):  # 134 million weights that would only be replaced
        network = Vgg16()
    try:
        stored = (
            load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
        )
        weights = {}
        for name, tensor in stored.items():
            layer, _, part = name.rpartition(".")
            if layer in _LAYERS:  # timm holds these as convolutions, with the same numbers in the same order
                weights[f"{_LAYERS[layer]}.{part}"] = tensor.float().flatten(min(1, tensor.dim() - 1))
            elif layer.startswith("features."):
                weights[name] = tensor.float()
        network.load_state_dict(weights, assign=True)
    except Exception as error:  # unpickling another kind of file can raise nearly anything
        raise InputError(
            f"{path} does not hold the weights of VGG-16 without batch norm; "
            "give timm's model.safetensors or torchvision's .pth file."
        ) from error
    return network


def prepare_for_vgg(image: Image.Image) -> Tensor:
    side = min(image.size) * CROP / SHORT_SIDE
    left, top = (image.width - side) / 2, (image.height - side) / 2
    middle = image.resize((CROP, CROP), Image.Resampling.BILINEAR, (left, top, left + side, top + side))
    return torch.from_numpy((np.asarray(middle) / 255 - MEAN) / DEVIATION).float().permute(2, 0, 1)
