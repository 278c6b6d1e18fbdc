import io
import struct
import zlib

import pytest
from PIL import ExifTags, Image, ImageCms

from crowdchat.corpus.images.decode import UnusableImage, decode_image
from tests.support.world import picture

RED, BLUE = (200, 30, 30), (30, 30, 200)


def red_beside_blue():
    image = Image.new("RGB", (128, 64), BLUE)
    image.paste(RED, (0, 0, 64, 64))
    return image


def saved(image, format, **options):
    data = io.BytesIO()
    image.save(data, format, **options)
    return data.getvalue()


def shown(data):
    return Image.open(io.BytesIO(decode_image(data).jpeg))


def near(colour):
    return pytest.approx(colour, abs=12)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF"])
def test_each_format_comes_out_upright_and_without_its_location(format):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # held upright, stored on its side
    exif[ExifTags.Base.Make] = "SecretCam"
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] = (51.0, 30.0, 0.0)
    data = saved(red_beside_blue(), format, exif=exif.tobytes(), xmp=b"<x>SecretPlace</x>", comment=b"Secret")
    assert b"Secret" in data
    decoded = decode_image(data)
    for output in (decoded.jpeg, decoded.thumbnail):
        image = Image.open(io.BytesIO(output))
        assert image.size == (64, 128)
        assert (image.getpixel((32, 10)), image.getpixel((32, 118))) == (near(RED), near(BLUE))
        assert b"Secret" not in output
        assert not image.getexif()


def test_a_phones_jpeg_with_a_second_picture_inside():
    data = saved(red_beside_blue(), "MPO", save_all=True, append_images=[Image.new("RGB", (8, 8))])
    assert shown(data).getpixel((10, 10)) == near(RED)


@pytest.mark.parametrize(
    ("image", "format", "colour"),
    [
        (red_beside_blue().convert("CMYK"), "JPEG", RED),
        (red_beside_blue().quantize(), "GIF", RED),
        (Image.new("RGBA", (32, 32), (0, 0, 0, 0)), "PNG", (255, 255, 255)),
        (Image.new("LA", (32, 32), (0, 128)), "PNG", (127, 127, 127)),
        (Image.new("I;16", (32, 32), 32768), "PNG", (127, 127, 127)),
        (Image.new("1", (32, 32), 1), "BMP", (255, 255, 255)),
    ],
    ids=["CMYK", "palette", "transparent", "half transparent", "16 bits", "1 bit"],
)
def test_each_colour_mode_looks_right(image, format, colour):
    assert shown(saved(image, format)).getpixel((10, 10)) == near(colour)


def test_a_colour_profile_is_applied_and_a_broken_one_ignored():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    assert shown(saved(red_beside_blue(), "JPEG", icc_profile=swapped)).getpixel((10, 10)) == near(BLUE)
    assert shown(saved(red_beside_blue(), "JPEG", icc_profile=b"junk")).getpixel((10, 10)) == near(RED)


def test_fifty_megapixels():
    decoded = decode_image(picture(1, (8192, 6144), "JPEG"))
    assert (decoded.width, decoded.height) == (2048, 1536)
    assert Image.open(io.BytesIO(decoded.thumbnail)).size == (480, 360)


def claiming(width, height):
    png = picture(1)
    header = b"IHDR" + struct.pack(">II", width, height) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "not an image"),
        (b"<html>Not found</html>", "not an image"),
        (picture(1, (400, 300), "JPEG")[:2000], "damaged"),
        (claiming(16_000, 16_000), "more than 250 megapixels"),
        (claiming(100_000, 100_000), "more than 250 megapixels"),
    ],
    ids=["empty", "a web page", "cut short", "too large", "far too large"],
)
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_an_unusable_file_says_why(data, reason):
    with pytest.raises(UnusableImage, match=reason):
        decode_image(data)
