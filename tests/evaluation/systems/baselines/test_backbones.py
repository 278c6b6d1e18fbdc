import io

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from safetensors.torch import load_file, save_file
from skimage import data
from torch.nn import functional

from crowdchat.errors import InputError
from evaluation.systems.baselines.backbones import Backbone
from evaluation.systems.baselines.settings import VGG, backbone_named
from evaluation.systems.baselines.vgg import prepare_for_vgg
from tests.support.pretrained import BACKBONES, fetched
from tests.support.world import picture

pytestmark = pytest.mark.models
# As timm's models/vgg.py lays vgg16 out: each convolution's place in `features`, and its channels.
CONVOLUTIONS = {0: 64, 2: 64, 5: 128, 7: 128, 10: 256, 12: 256, 14: 256} | dict.fromkeys(
    (17, 19, 21, 24, 26, 28), 512
)
POOLED_AFTER = (2, 7, 14, 21, 28)
HEAD = {"pre_logits.fc1": (4096, 512, 7, 7), "pre_logits.fc2": (4096, 4096, 1, 1), "head.fc": (1000, 4096)}
TORCHVISION = {"pre_logits.fc1": "classifier.0", "pre_logits.fc2": "classifier.3", "head.fc": "classifier.6"}


@pytest.fixture(scope="module")
def timm_weights():
    torch.manual_seed(0)
    widths = [3, *CONVOLUTIONS.values()]
    shapes = {
        f"features.{place}": (widths[n + 1], widths[n], 3, 3) for n, place in enumerate(CONVOLUTIONS)
    } | HEAD
    weights = {
        f"{name}.weight": torch.nn.init.kaiming_uniform_(torch.empty(shape)).half()
        for name, shape in shapes.items()
    }
    return weights | {f"{name}.bias": torch.randn(shape[0]).half() / 10 for name, shape in shapes.items()}


def fc7_by_convolutions(weights, pixels):
    def layer(name, values, padding):
        return functional.conv2d(
            values, weights[f"{name}.weight"].float(), weights[f"{name}.bias"].float(), padding=padding
        ).relu()

    for place in CONVOLUTIONS:
        pixels = layer(f"features.{place}", pixels, 1)
        pixels = functional.max_pool2d(pixels, 2) if place in POOLED_AFTER else pixels
    return layer("pre_logits.fc2", layer("pre_logits.fc1", pixels, 0), 0).flatten(1).numpy()


@pytest.mark.parametrize("file", ["model.safetensors", "vgg16.pth"])
def test_vgg_gives_fc7_from_timms_layout_and_from_torchvisions(timm_weights, tmp_path, file):
    if file.endswith(".pth"):
        renamed = {}
        for key, tensor in timm_weights.items():
            layer, _, part = key.rpartition(".")
            is_linear = layer in TORCHVISION and part == "weight"
            renamed[f"{TORCHVISION.get(layer, layer)}.{part}"] = tensor.flatten(1) if is_linear else tensor
        torch.save(renamed, tmp_path / file)
    else:
        save_file(timm_weights, tmp_path / file)
    photo = Image.open(io.BytesIO(picture(1, (320, 256))))
    [(_, vectors)] = Backbone(str(tmp_path / file)).extract(["photo"], lambda key: photo)
    (tmp_path / file).unlink()
    wanted = fc7_by_convolutions(timm_weights, prepare_for_vgg(photo)[None])
    assert wanted.shape == (1, 4096) and wanted.std() > 0.1
    np.testing.assert_allclose(vectors, wanted, rtol=0.01, atol=0.01)


def test_vgg_sees_the_middle_of_a_picture_in_imagenets_units():
    framed = ImageOps.expand(Image.new("RGB", (228, 228), (255, 0, 0)), (86, 14), "blue")
    pixels = prepare_for_vgg(framed)
    assert pixels.shape == (3, 224, 224)
    assert (
        pixels.amin((1, 2)).tolist()
        == pixels.amax((1, 2)).tolist()
        == pytest.approx([2.249, -2.036, -1.804], abs=1e-3)
    )


def test_what_is_no_backbone_is_refused_with_a_remedy(tmp_path):
    save_file({"features.0.weight": torch.zeros(1)}, tmp_path / "other.safetensors")
    (tmp_path / "notes.pth").write_text("hello")
    for name, why in (("other.safetensors", "VGG-16"), ("notes.pth", "VGG-16"), ("", "an image backbone")):
        with pytest.raises(InputError, match=why):
            Backbone(str(tmp_path / name))


def test_pictures_come_back_in_order_over_several_batches(tiny_backbone):
    backbone, keys = Backbone(str(tiny_backbone)), [str(n) for n in range(70)]

    def open_picture(key):
        return Image.open(io.BytesIO(picture(key)))

    batches = list(backbone.extract(keys, open_picture))
    assert [key for batch, _ in batches for key in batch] == keys
    alone = backbone.encode(torch.stack([backbone.prepare(open_picture(key)) for key in keys]))
    np.testing.assert_allclose(np.concatenate([vectors for _, vectors in batches]), alone, atol=0.01)


@pytest.mark.parametrize("short", ["dinov2-small", "ResNet50", "vgg16"])
def test_a_pretrained_backbone_knows_a_mirrored_photo_again(short, outside_data):
    name = backbone_named(short)
    fetched(name)
    photos = [Image.open(path).convert("RGB") for path in sorted((outside_data / "vqg/images").iterdir())[:4]]
    photos += list(map(ImageOps.mirror, photos))
    [(_, vectors)] = Backbone(name).extract(range(8), photos.__getitem__)
    unit = functional.normalize(torch.tensor(vectors).float())
    assert vectors.shape == (8, BACKBONES[name])
    assert (unit[4:] @ unit[:4].T).argmax(1).tolist() == [0, 1, 2, 3]


def test_vggs_own_classifier_names_a_cat_and_a_coffee_from_our_features():
    """It can only if the layers, the crop and the colours are as in its training."""
    head, photos = load_file(fetched(VGG)), [Image.fromarray(data.chelsea()), Image.fromarray(data.coffee())]
    [(_, vectors)] = Backbone(VGG).extract(range(2), photos.__getitem__)
    scores = functional.linear(torch.tensor(vectors).float(), head["head.fc.weight"], head["head.fc.bias"])
    cat, coffee = scores.argmax(1).tolist()
    assert cat in range(281, 286) and coffee == 967  # ImageNet's five cats, and its espresso
