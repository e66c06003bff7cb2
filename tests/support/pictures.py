"""Pictures to upload, made in code."""

from io import BytesIO

from PIL import ExifTags, Image

RED, BLUE = (200, 30, 30), (30, 30, 200)
PLACE = "Secret Garden"


def saved(image, kind="PNG", **options):
    image.save(content := BytesIO(), kind, **options)
    return content.getvalue()


def plain(width=60, height=40, kind="PNG"):
    return saved(Image.new("RGB", (width, height), RED), kind)


def halves(width=120, height=80):
    """Red on the left, and blue on the right."""
    image = Image.new("RGB", (width, height), RED)
    image.paste(BLUE, (width // 2, 0, width, height))
    return image


def from_a_phone(kind="JPEG", orientation=6, **options):
    """It was held upright, and says where it was in each way that it can."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.ImageDescription] = orientation, PLACE
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (51.0, 30.0, 26.0), 3: "W", 4: (0.0, 7.0, 39.0)}
    xmp = f"<x:xmpmeta xmlns:x='adobe:ns:meta/'>{PLACE}</x:xmpmeta>".encode()
    return saved(halves(), kind, exif=exif, xmp=xmp, comment=PLACE, **options)
