"""Pictures for a brand, and saving one as its owner would."""

from io import BytesIO

from PIL import Image, ImageDraw


def drawn(width=400, height=100, colour="#101030", ground=(0, 0, 0, 0)):
    """A PNG of an oval that takes up the middle half, on nothing unless a ground is given."""
    image = Image.new("RGBA", (width, height), ground)
    ImageDraw.Draw(image).ellipse((width / 4, height / 4, width * 3 / 4, height * 3 / 4), colour)
    image.save(saved := BytesIO(), "PNG")
    return saved.getvalue()


def save_brand(owner, page=None, **typed):
    """Bytes are uploaded."""
    sent = {
        name: (BytesIO(value), f"{name}.png") if isinstance(value, bytes) else value
        for name, value in typed.items()
    }
    return owner.press(page or owner.get("/staff/brand"), "#entry .primary", **sent)
