import io
import os
import socket
import uuid
import zipfile

import pytest
from django.core.files.storage import default_storage
from PIL import Image

from crowdchat.corpus.images import download, importing, sources
from crowdchat.corpus.images.importing import import_images
from crowdchat.corpus.images.sources import list_images
from crowdchat.corpus.models import Dataset
from crowdchat.errors import InputError
from tests.support.bucket import emulated_bucket
from tests.support.http import serve_files
from tests.support.processes import run_json
from tests.support.world import picture, write_files

FILES = {
    "trip/Wedding/a.JPG": picture("a", format="JPEG"),
    "trip/Wedding/b.png": picture("b"),
    "trip/storm/a.JPG": picture("c", format="JPEG"),
    "trip/storm/b again.webp": picture("b", format="WEBP", lossless=True),
    "trip/storm/broken.jpg": b"nothing",
    "trip/storm/shot.CR2": b"raw",
    "trip/notes.txt": b"not an image",
    "trip/.thumbs/a.jpg": picture("hidden", format="JPEG"),
    "__MACOSX/trip/._a.JPG": b"resource fork",
    "trip/images.csv": b"File,Tags,License,Author\nwedding\\A.jpg,Cake; Party,CC0,A studio\ngone.jpg,,,\n",
}


@pytest.fixture
def dataset(database):
    return Dataset.objects.create(name=uuid.uuid4().hex)


def bring(dataset, source, on_progress=lambda done, total: None, **options):
    with list_images(source, **options) as listed:
        return import_images(dataset, listed, on_progress)


def reasons(report):
    return [problem["reason"] for problem in report.problems]


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


@pytest.mark.parametrize("pack", [write_files, zipped], ids=["folder", "zip"])
def test_the_good_images_go_in_and_the_rest_are_listed(dataset, tmp_path, pack):
    report = bring(dataset, pack(tmp_path / "photos.zip", FILES))
    assert [(image.name, image.tags, image.licence, image.credit) for image in report.images] == [
        ("a.JPG", ["cake", "party", "wedding"], "CC0", "A studio"),
        ("b.png", ["wedding"], "", ""),
        ("a.JPG", ["storm"], "", ""),
    ]
    assert report.duplicates == [{"image": "trip/storm/b again.webp", "same_as": "trip/Wedding/b.png"}]
    left_out = [problem["image"] for problem in report.problems]
    assert left_out == ["trip/storm/broken.jpg", "trip/storm/shot.CR2", "row 3 trip/gone.jpg"]
    with default_storage.open(report.images[0].picture.thumbnail_path) as file:
        assert Image.open(file).size == (48, 32)


def test_an_interrupted_import_goes_on_where_it_stopped(dataset, tmp_path, monkeypatch):
    folder = write_files(tmp_path, {f"{n:02}.png": picture(f"resume {n}") for n in range(10)})

    def interrupt(done, total):
        if done == 6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bring(dataset, folder, interrupt)
    decoded, decode = [], importing.decode_image
    monkeypatch.setattr(importing, "decode_image", lambda data: decoded.append(data) or decode(data))
    report = bring(dataset, folder)
    assert (report.added, len(report.images), report.duplicates, dataset.images.count()) == (4, 10, [], 10)
    assert set(decoded) == {picture(f"resume {n}") for n in range(6, 10)}


def test_odd_file_names_and_linked_folders(dataset, tmp_path):
    write_files(tmp_path, {"photos/日本 🎉.png": picture(1), "elsewhere/linked.png": picture(2)})
    (tmp_path / "photos/more").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "photos/loop").symlink_to(tmp_path / "photos")
    os.mkfifo(tmp_path / "photos/pipe.png")
    report = bring(dataset, tmp_path / "photos")
    assert ([image.name for image in report.images], report.duplicates) == (["linked.png", "日本 🎉.png"], [])


def test_a_zip_can_neither_escape_nor_swell(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_IMAGE_BYTES", 100_000)
    (tmp_path / "inner").mkdir()
    archive = zipped(tmp_path / "inner/a.zip", {"../escaped.png": picture(1), "bomb.png": bytes(100_001)})
    report = bring(dataset, archive)
    assert (len(report.images), reasons(report)) == (1, [download.TOO_LARGE])
    assert list(tmp_path.rglob("escaped*")) == []


def test_a_table_of_paths_and_urls(dataset, tmp_path):
    files = {
        "/caf%C3%A9.png": picture("url"),
        "/moved": "/other.png",
        "/other.png": picture("other"),
        "/page": b"<p>",
    }
    with serve_files(files) as site, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        rows = [
            "local/a.png",
            *(f"{site.url}/{path}" for path in ("caf%C3%A9.png?size=2", "moved", "gone.png", "page")),
            f"http://127.0.0.1:{closed.getsockname()[1]}/dead.png",
            f"file://{tmp_path}/local/a.png",
            "local/missing.png",
        ]
        table = "Image;Tags;Licence\n" + "".join(f"{row};a, b;CC0\n" for row in rows)
        write_files(tmp_path, {"list.csv": table, "local/a.png": picture("local")})
        report = bring(dataset, tmp_path / "list.csv", allow_private_urls=True)
        assert [(image.name, image.tags) for image in report.images] == [
            (name, ["a", "b"]) for name in ("a.png", "café.png", "moved")
        ]
        expected = ["404", "not an image", "could not be fetched", "only http and https", "no such file"]
        assert all(part in reason for part, reason in zip(expected, reasons(report), strict=True))
        assert report.problems[0]["image"].startswith("row 5 ")

        site.requests.clear()
        write_files(tmp_path, {"list.csv": table.replace("CC0", "CC BY")})
        again = bring(dataset, tmp_path / "list.csv", allow_private_urls=True)
    assert sorted(site.requests) == ["/gone.png", "/page"], "only what failed is fetched again"
    assert (again.added, set(dataset.images.values_list("licence", flat=True))) == (0, {"CC BY"})


def test_a_table_finds_its_files_in_any_letter_case_and_whichever_column_names_them(dataset, tmp_path):
    table = f"path,file\nsomewhere/else.png,Photos\\A.PNG\n,{tmp_path}/photos/b.png\n,photos/../photos/c.png"
    write_files(tmp_path, {"t.csv": table} | {f"photos/{name}.png": picture(name) for name in "abc"})
    report = bring(dataset, tmp_path / "t.csv")
    assert ([image.name for image in report.images], report.problems) == (["a.png", "b.png", "c.png"], [])


def test_private_addresses_need_the_flag(dataset, tmp_path):
    with serve_files({"/a.png": picture(1)}) as site:
        urls = [
            f"{site.url.replace('127.0.0.1', host)}/a.png"
            for host in ("127.0.0.1", "localhost", "2130706433")
        ]
        report = bring(dataset, write_files(tmp_path, {"t.csv": "\n".join(["url", *urls])}) / "t.csv")
    assert site.requests == []
    assert ["--allow-private-urls" in reason for reason in reasons(report)] == [True] * 3


def test_a_redirect_is_checked_like_the_first_address(monkeypatch):
    verdicts = iter([True, True, False])  # our own loopback site passes for public, twice
    monkeypatch.setattr(download, "is_public", lambda address: next(verdicts))
    with (
        serve_files({"/a": "/b", "/b": b"image"}) as site,
        download.open_client(allow_private=False) as client,
    ):
        assert download.download(client, f"{site.url}/b") == b"image"
        with pytest.raises(download.UnusableImage, match="private address"):
            download.download(client, f"{site.url}/a")
    assert site.requests == ["/b", "/a"]


def test_which_addresses_are_public():
    private = [
        "10.0.0.1",
        "192.168.1.1",
        "169.254.0.1",
        "100.64.0.1",
        "0.0.0.0",
        "224.0.0.1",
        "::1",
        "fd00::1",
    ]
    disguised = ["::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"]
    assert [address for address in private + disguised if download.is_public(address)] == []
    assert all(map(download.is_public, ["93.184.216.34", "2606:2800:220:1::1"]))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent", "does not exist"),
        ("empty", "holds no images"),
        ("a.zip", "not a readable zip"),
        ("a.pdf", "not a"),
    ],
)
def test_an_unusable_source_is_refused(dataset, tmp_path, name, message):
    write_files(tmp_path, {"empty/notes.txt": "", "a.zip": "junk", "a.pdf": "junk"})
    with pytest.raises(InputError, match=message):
        bring(dataset, tmp_path / name)


@pytest.mark.e2e
def test_images_can_be_stored_in_s3(database, tmp_path, home):
    with emulated_bucket() as (bucket, variables):
        on_disk = set(home.media.rglob("*"))
        run_json(
            "study",
            "create",
            write_files(tmp_path, {"study.toml": "", "images/a.png": picture("s3")}),
            **variables,
        )
        stored = list(bucket.objects.all())
        assert [each.key.split("/")[0] for each in stored] == ["pictures", "thumbnails"]
        assert Image.open(io.BytesIO(stored[0].get()["Body"].read())).size == (48, 32)
        assert set(home.media.rglob("*")) == on_disk
