"""QR codes: of passes, payment links and authenticators."""

from io import BytesIO

# Scanners need a light margin four modules wide, even where the page behind is dark.
_QUIET_ZONE = 4


def qr_png(text: str) -> bytes:
    import segno

    image = BytesIO()
    segno.make_qr(text, error="q").save(image, "png", scale=10, border=_QUIET_ZONE, light="white")
    return image.getvalue()
