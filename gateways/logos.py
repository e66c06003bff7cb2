"""Make a logo or an icon, once it has been checked, fit the places where it is shown."""

from io import BytesIO

from PIL import Image, ImageOps

_ICON_SIDE = 256
_PALE = 215  # out of 255
_NEARLY_ALL = 0.9
_WHITE, _NEARLY_BLACK = "#ffffff", "#1c1c1c"


def as_logo(content: bytes) -> BytesIO:
    """Pages, emails and receipts put the logo on white, so a white logo gets a dark background."""
    image = _trimmed(content)
    if (background := _background_for(image)) != _WHITE:
        margin = min(image.size) // 5
        image = _centred(image, image.width + 2 * margin, image.height + 2 * margin, background)
    return _saved(image)


def as_icon(content: bytes) -> BytesIO:
    """Made square and opaque, since a browser's tab would squeeze it and may be of any colour."""
    image = _trimmed(content)
    image.thumbnail((_ICON_SIDE, _ICON_SIDE), Image.Resampling.LANCZOS)
    side = round(max(image.size) * (1.2 if _is_see_through(image) else 1))
    return _saved(_centred(image, side, side, _background_for(image)))


def _trimmed(content: bytes) -> Image.Image:
    image = Image.open(BytesIO(content)).convert("RGBA")
    if box := image.getbbox():
        # Keep a transparent edge. Without it a solid shape would count as opaque, and would not be
        # given a white background.
        return ImageOps.expand(image.crop(box), 1) if _is_see_through(image) else image
    return image


def _is_see_through(image: Image.Image) -> bool:
    return image.getchannel("A").getextrema() != (255, 255)


def _background_for(image: Image.Image) -> str:
    drawn = image.getchannel("A").point(lambda alpha: 255 * (alpha > 127))
    if not (_is_see_through(image) and drawn.getbbox()):
        return _WHITE
    shades = image.convert("L").histogram(drawn)
    return _NEARLY_BLACK if sum(shades[_PALE:]) > _NEARLY_ALL * sum(shades) else _WHITE


def _centred(image: Image.Image, width: int, height: int, background: str) -> Image.Image:
    whole = Image.new("RGB", (width, height), background)
    whole.paste(image, ((width - image.width) // 2, (height - image.height) // 2), image)
    return whole


def _saved(image: Image.Image) -> BytesIO:
    image.save(saved := BytesIO(), "PNG", compress_level=1)
    saved.seek(0)
    return saved
