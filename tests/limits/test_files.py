"""Files past their limits, read under a cap on memory and processor time."""

import io
import struct
import zipfile
import zlib

import pytest
from openpyxl import Workbook

from crowdchat.console import folders
from crowdchat.corpus.formats import jsonl, table
from crowdchat.corpus.images.decode import UnusableImage, decode_image
from crowdchat.corpus.images.download import MAX_IMAGE_BYTES
from crowdchat.corpus.images.sources import list_images
from crowdchat.corpus.tables.reading import MAX_TABLE_BYTES
from crowdchat.corpus.tables.sheets import MAX_UNPACKED_XLSX_BYTES
from crowdchat.errors import InputError
from crowdchat.studies.studyfile import MAX_STUDY_FILE_BYTES, load_study_file
from tests.support.processes import capped
from tests.support.world import picture


@pytest.fixture(autouse=True)
def cap():
    with capped():
        yield


@pytest.fixture
def upload(home, tmp_path):
    (folder := folders.folder_of(tmp_path.name[-20:].strip("_"))).mkdir(parents=True)

    def upload(*zips):
        try:
            files = [("good.png", picture(0)), *((f"{number}.zip", data) for number, data in enumerate(zips))]
            folders.store_uploads(folder.name, [(name, io.BytesIO(data)) for name, data in files])
        finally:
            assert list(folder.iterdir()) == [], "none of a refused upload is kept"

    return upload


def zip_declaring(sizes, data=b"x"):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED if data[1:] else 0) as archive:
        for name, size in sizes.items():
            archive.writestr(name, data)
            archive.filelist[-1].file_size = size
    return file.getvalue()


def sparse(path, size):
    with path.open("wb") as file:
        file.truncate(size)
    return path


def blank_png(width, height):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0))
    pixels = zlib.compress(bytes((width + 15) // 8 * min(height, 20_000)), 1)
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def test_the_cap_bites():
    with pytest.raises(MemoryError):
        bytearray(2**29)


@pytest.mark.parametrize("size", [(15_625, 16_001), (20_000, 2**31 - 1)])
def test_too_many_pixels(size):
    with pytest.raises(UnusableImage, match="more than 250 megapixels"):
        decode_image(blank_png(*size))


def test_too_large_an_image_file_alone_or_in_a_zip(tmp_path):
    sparse(tmp_path / "a.png", MAX_IMAGE_BYTES + 1)
    (archive := tmp_path / "b.zip").write_bytes(zip_declaring({"b.png": MAX_IMAGE_BYTES + 1}))
    for source in (tmp_path, archive):
        with list_images(source) as listed, pytest.raises(UnusableImage, match="200 MB"):
            next(iter(listed)).read()


def test_zips_that_unpack_to_too_much_together(upload):
    half = {f"{number}.png": folders.MAX_UNPACKED_BYTES // 20 for number in range(10)}
    with pytest.raises(InputError, match=r"With 1\.zip, this upload unpacks to more than"):
        upload(zip_declaring(half), zip_declaring(half | {"one more.png": 1}))


def test_zips_of_too_many_files(upload):
    thousands = zip_declaring({f"{number}.png": 1 for number in range(folders.MAX_ZIP_MEMBERS // 100)})
    with pytest.raises(InputError, match="more than 200,000 files"):
        upload(*[thousands] * 100, zip_declaring({"one more.png": 1}))


def test_a_zip_that_understates_its_size(upload):
    with pytest.raises(InputError, match="cannot be unpacked"):
        upload(zip_declaring({"a.png": 10}, bytes(50 * 2**20)))


@pytest.mark.parametrize("path", ["../a.png", "/tmp/a.png", "b/../../a.png", "..\\a.png", "C:\\a.png"])
def test_a_zip_that_reaches_outside(upload, path):
    with pytest.raises(InputError, match="outside the zip"):
        upload(zip_declaring({path: 1}))


def test_too_large_a_table_workbook_or_study_file(tmp_path):
    with pytest.raises(InputError, match="at most 200 MB"):
        list(table.read(sparse(tmp_path / "a.csv", MAX_TABLE_BYTES + 1)))
    (tmp_path / "a.xlsx").write_bytes(zip_declaring({"xl/sheet.xml": MAX_UNPACKED_XLSX_BYTES + 1}))
    with pytest.raises(InputError, match="more than 1 GB"):
        list(table.read(tmp_path / "a.xlsx"))
    with pytest.raises(InputError, match="larger than 1 MB"):
        load_study_file(sparse(tmp_path / "study.toml", MAX_STUDY_FILE_BYTES + 1))


def test_a_stray_cell_in_a_sheets_far_corner_costs_nothing(tmp_path):
    sheet = (book := Workbook()).active
    sheet.append(["image", "context"])
    sheet.append(["a.jpg", "Look"])
    sheet["XFD1048576"] = " "
    book.save(tmp_path / "a.xlsx")
    assert [record.image for record in table.read(tmp_path / "a.xlsx")] == ["a.jpg"]


@pytest.mark.parametrize("depth", [300, 700, 990, 100_000])
def test_deep_nesting(tmp_path, depth):
    nest = "[" * depth + "]" * depth
    (tmp_path / "a.jsonl").write_text(f'{{"image": "a.jpg", "turns": {nest}}}')
    with pytest.raises(InputError, match="row 1"):
        list(jsonl.read(tmp_path / "a.jsonl"))
    for text in (f"title = {nest}", f"{'a.' * min(depth, 2000)}b = 1"):
        (tmp_path / "study.toml").write_text(text)
        with pytest.raises(InputError, match=r"study\.toml"):
            load_study_file(tmp_path)


@pytest.mark.parametrize("line", ["{}b = 1", "[{}b]", "x = {{y = 1, {}b = 1}}"])
@pytest.mark.parametrize("part", ["a.", '"\\"".', "'a' . "])
def test_a_study_file_of_one_endless_key(tmp_path, line, part):
    (tmp_path / "study.toml").write_text(line.format(part * 150_000))
    with pytest.raises(InputError, match="more than 20 dotted parts"):
        load_study_file(tmp_path)
