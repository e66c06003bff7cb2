"""Pictures as people really save them."""

import random
import struct
import subprocess
import sys
import zlib
from io import BytesIO

import pytest
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from gateways import pictures
from tests.support.pictures import BLUE, PLACE, RED, from_a_phone, halves, plain, saved
from tests.support.world import ROOT


def copy_of(content):
    return Image.open(BytesIO(pictures.copies(BytesIO(content), 1600)[0].content))


def refusal_of(content):
    with pytest.raises(pictures.NotAPicture) as refusal:
        copy_of(content)
    return str(refusal.value)


def near(colour):
    return pytest.approx(colour, abs=4)


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png_of(width, height, depth, colour_type, rows):
    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + chunks


def png_with_text():
    text = PngImagePlugin.PngInfo()
    text.add_text("Comment", PLACE)
    text.add_itxt("XML:com.adobe.xmp", PLACE)
    return from_a_phone("PNG", pnginfo=text)


@pytest.mark.parametrize(
    "content",
    [
        from_a_phone(),
        from_a_phone(progressive=True),
        from_a_phone("MPO", save_all=True, append_images=[Image.new("RGB", (30, 20))]),
        from_a_phone("WEBP", lossless=True),
        from_a_phone() + f"a motion photo's video, of {PLACE}".encode(),
        png_with_text(),
    ],
    ids=["jpeg", "progressive", "multi-picture", "webp", "trailer", "png"],
)
def test_a_phones_picture_comes_out_upright_with_nothing_but_its_pixels(content):
    assert PLACE.encode() in content
    assert Image.open(BytesIO(content)).getexif().get_ifd(0x8825)
    for copy in pictures.copies(BytesIO(content), 1600, 60):
        image = Image.open(BytesIO(copy.content))
        assert (image.size, image.width < image.height) == ((copy.width, copy.height), True)
        assert (image.getpixel((5, 5)), image.getpixel((5, -5))) == (near(RED), near(BLUE))
        assert [marker for marker, _ in image.applist] == ["APP0"]
        assert PLACE.encode() not in copy.content


def test_a_transparent_picture_stays_so_and_loses_its_notes_too():
    text = PngImagePlugin.PngInfo()
    text.add_text("Comment", PLACE)
    exif = Image.open(BytesIO(from_a_phone())).getexif()
    image = copy_of(saved(Image.new("RGBA", (9, 6), (*RED, 128)), pnginfo=text, exif=exif))
    assert (image.getpixel((1, 1)), image.size, image.info) == (near((*RED, 128)), (6, 9), {})


@pytest.mark.parametrize("orientation", range(10))
def test_every_orientation_is_turned_as_a_viewer_would(orientation):
    image = halves()
    image.paste((255, 255, 255), (0, 0, 30, 30))
    (exif := Image.Exif())[0x0112] = orientation
    content = saved(image, exif=exif)
    wanted, got = ImageOps.exif_transpose(Image.open(BytesIO(content))), copy_of(content)
    for corner in ((5, 5), (-5, 5), (5, -5), (-5, -5)):
        assert got.getpixel(corner) == near(wanted.getpixel(corner))


def palette(**options):
    image = Image.new("P", (8, 8))
    image.putpalette(RED)
    return saved(image, **options)


def animation(kind):
    later = [Image.new("RGB", (8, 8), BLUE)]
    first = Image.new("RGB", (8, 8), RED)
    return saved(first, kind, save_all=True, append_images=later, lossless=True)


def with_red_and_green_swapped():
    """A profile as far from sRGB as Display P3 or Adobe RGB is, and easier to check."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return srgb.replace(b"rXYZ", b"?XYZ").replace(b"gXYZ", b"rXYZ").replace(b"?XYZ", b"gXYZ")


SWAPPED = {"icc_profile": with_red_and_green_swapped()}
COLOURS = {
    "cmyk": (saved(Image.new("CMYK", (8, 8), (55, 225, 225, 0)), "JPEG"), RED),
    "grey": (saved(Image.new("L", (8, 8), 90), "JPEG"), (90, 90, 90)),
    "16-bit grey": (saved(Image.new("I;16", (8, 8), 90 * 257)), (90, 90, 90)),
    "16-bit colour": (png_of(2, 2, 16, 2, (b"\0" + b"\xc8\xc8\x1e\x1e\x1e\x1e" * 2) * 2), RED),
    "1-bit": (saved(Image.new("1", (8, 8), 1)), (255, 255, 255)),
    "grey and alpha": (saved(Image.new("LA", (8, 8), (90, 128))), (90, 90, 90, 128)),
    "opaque alpha": (saved(Image.new("RGBA", (8, 8), RED)), RED),
    "palette": (palette(), RED),
    "transparent palette": (palette(transparency=bytes([128])), (*RED, 128)),
    "animated png": (animation("PNG"), RED),
    "animated webp": (animation("WEBP"), RED),
    "profile": (saved(Image.new("RGB", (8, 8), RED), "JPEG", **SWAPPED), (30, 200, 30)),
    "profile and alpha": (
        saved(Image.new("RGBA", (8, 8), (*RED, 128)), **SWAPPED),
        (30, 200, 30, 128),
    ),
    "profile and palette": (palette(**SWAPPED), (30, 200, 30)),
    "broken profile": (saved(Image.new("RGB", (8, 8), RED), icc_profile=b"nonsense"), RED),
    "broken exif": (saved(Image.new("RGB", (8, 8), RED), exif=b"Exif\0\0nonsense"), RED),
}


@pytest.mark.parametrize("name", COLOURS)
def test_colours_are_as_a_viewer_shows_them(name):
    content, colour = COLOURS[name]
    image = copy_of(content)
    assert (image.getpixel((1, 1)), "icc_profile" in image.info) == (near(colour), False)


def test_fine_lines_in_a_palette_are_blended_and_not_dropped():
    stripes = Image.frombytes("P", (3200, 8), bytes([0, 1]) * 1600 * 8)
    stripes.putpalette((0, 0, 0, 255, 255, 255))
    assert copy_of(saved(stripes)).getpixel((800, 2)) == near((128, 128, 128))


@pytest.mark.parametrize(
    ("size", "large", "small"),
    [
        ((2000, 3000), (1067, 1600), (427, 640)),
        ((300, 200), (300, 200), (300, 200)),
        ((30_000, 2), (1600, 1), (640, 1)),
        ((1, 30_000), (1, 1600), (1, 640)),
    ],
)
@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_a_picture_keeps_its_shape_and_is_never_enlarged(kind, size, large, small):
    copies = pictures.copies(BytesIO(plain(*size, kind)), 1600, 640)
    assert [(copy.width, copy.height) for copy in copies] == [large, small]


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "Export it from your photo app as a JPEG"),
        (b"<?xml version='1.0'?>\n<svg onload='alert(1)'/>", "SVG drawing"),
        (plain(kind="GIF"), "Save one frame of it as a PNG"),
        (b"%PDF-1.7", "That is a PDF"),
        (plain(kind="TIFF"), "not a PNG, JPEG or WebP"),
        (b"", "not a PNG, JPEG or WebP"),
    ],
    ids=["heic", "svg", "gif", "pdf", "tiff", "empty"],
)
def test_another_format_is_refused_with_what_to_do(content, advice):
    assert advice in refusal_of(content)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP"])
def test_a_picture_that_is_cut_short_is_refused(kind):
    content = saved(Image.effect_noise((200, 200), 60), kind)
    for length in (20, len(content) // 2, len(content) * 9 // 10):
        assert "damaged or cut short" in refusal_of(content[:length])


@pytest.mark.filterwarnings("ignore::UserWarning")  # Pillow's, of what it skips
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP"])
def test_damage_anywhere_gives_a_picture_or_a_refusal(kind):
    chance, outcomes = random.Random(1), set()
    for _ in range(200):
        content = bytearray(from_a_phone(kind))
        for _ in range(3):
            content[chance.randrange(len(content))] = chance.randrange(256)
        try:
            outcomes.add(copy_of(bytes(content)).format)
        except pictures.NotAPicture:
            outcomes.add("refused")
    assert {"refused"} <= outcomes <= {"refused", "JPEG", "PNG"}


@pytest.mark.parametrize("size", [(5001, 5000), (10_000, 10_000), (60_000, 60_000), (30_001, 1)])
def test_too_many_pixels_are_refused_from_the_header_alone(size):
    assert "too large" in refusal_of(png_of(*size, 8, 6, b""))


def test_the_largest_picture_takes_bounded_memory():
    script = (
        "import io, sys; from gateways import pictures;"
        "pictures.copies(io.BytesIO(sys.stdin.buffer.read()), 1600, 640);"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    content = png_of(5000, 5000, 8, 6, bytes(20_001 * 5000))
    answer = subprocess.run(
        [sys.executable, "-c", script], input=content, capture_output=True, cwd=ROOT, check=True
    )
    assert int(answer.stdout) < 300_000  # kB
