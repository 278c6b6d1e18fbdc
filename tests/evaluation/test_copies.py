"""A resized copy of a picture is that picture, for splits and for the check on what a model has seen."""

import io
import random
import uuid
from dataclasses import replace

import pytest
from PIL import Image, ImageDraw

from crowdchat.corpus.images.catalogue import write_objects
from crowdchat.corpus.images.importing import import_images
from crowdchat.corpus.images.samples import write_sample_images
from crowdchat.corpus.images.sources import list_images
from crowdchat.corpus.models import Dataset, Picture
from crowdchat.corpus.splitting import split_dataset
from crowdchat.errors import InputError
from evaluation.systems.datasets import gallery_items
from evaluation.systems.leaks import portable_marks, refuse_if_seen
from evaluation.systems.registry import SYSTEMS
from evaluation.systems.training_data import choose_training_data
from tests.support import world

pytestmark = pytest.mark.usefixtures("database")


def dataset_of(folder):
    dataset = Dataset.objects.create(name=uuid.uuid4().hex)
    with list_images(folder) as listed:
        import_images(dataset, listed)
    return dataset


def items_of(folder, split="train"):
    items = gallery_items(dataset_of(folder)).values()
    return [replace(item, split=split, references=("Why?",)) for item in items]


def copy_of(data, size):
    copy = io.BytesIO()
    Image.open(io.BytesIO(data)).convert("RGB").resize(size).save(copy, "JPEG", quality=70)
    return copy.getvalue()


def photo(seed):
    return world.picture(seed, (640, 480))


def page_of_text(seed):
    chance, page, data = random.Random(seed), Image.new("RGB", (600, 800), "white"), io.BytesIO()
    for top in range(60, 740, 14):
        ImageDraw.Draw(page).text((50, top), "".join(chance.choices("abcdefghijkl  ", k=100)), fill="black")
    page.save(data, "PNG")
    return data.getvalue()


@pytest.mark.parametrize("is_from_an_earlier_release", [False, True])
def test_copies_share_a_split_even_when_they_come_later(tmp_path, is_from_an_earlier_release):
    files = {f"{n}/a.png": photo(n) for n in range(12)}
    files |= {f"{n}/b.jpg": copy_of(photo(n), (320, 240)) for n in range(12)}
    dataset = dataset_of(world.write_files(tmp_path, files))
    if is_from_an_earlier_release:
        Picture.objects.update(perceptual_hash="")
    assert split_dataset(dataset, 0.5) == 24
    world.write_files(tmp_path, {f"{n}/c.jpg": copy_of(photo(n), (224, 224)) for n in range(12)})
    with list_images(tmp_path) as listed:
        import_images(dataset, listed)
    assert split_dataset(dataset, 0.5, seed=1) == 12
    found = {(source.split("/")[0], split) for source, split in dataset.images.values_list("source", "split")}
    assert sorted(split for _, split in found) == ["test"] * 4 + ["train"] * 6 + ["validation"] * 2


@pytest.mark.parametrize("is_on_another_machine", [False, True])
def test_a_model_has_seen_a_copy_of_a_training_image(tmp_path, is_on_another_machine):
    seed = 100 * (1 + is_on_another_machine)
    train = items_of(world.write_files(tmp_path / "a", {f"{n}.png": photo(seed + n) for n in range(3)}))
    files = {"small.jpg": copy_of(photo(seed), (200, 150)), "new.png": photo(seed + 50)}
    later = items_of(world.write_files(tmp_path / "b", files), "validation")
    data = choose_training_data(SYSTEMS["t-gen"], "question", "a", train, ("b", later))
    assert [item.image for item in data.validation] == ["new.png"]
    seen = data.seen
    if is_on_another_machine:
        seen = portable_marks(seen)
        theirs = Picture.objects.filter(sha256__in=[item.picture for item in train])
        for picture in theirs:
            picture.images.all().delete()
        theirs.delete()
    with pytest.raises(InputError, match=r"holds 1 of the images to be rated, such as small\.jpg"):
        refuse_if_seen("t-gen", seen, later)


def test_pictures_that_are_merely_alike_are_no_copies(tmp_path):
    write_objects(tmp_path / "objects", 100, 0)
    write_sample_images(tmp_path / "photos")
    world.write_files(tmp_path, {f"pages/{n}.png": page_of_text(n) for n in range(6)})
    items = items_of(tmp_path)
    data = choose_training_data(SYSTEMS["t-gen"], "question", "a", items[::2], None)
    refuse_if_seen("t-gen", data.seen, items[1::2])
    with pytest.raises(InputError, match=f"holds {len(items[::2])} of"):
        refuse_if_seen("t-gen", data.seen, items)
