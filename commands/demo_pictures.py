"""The demo's pictures, drawn from a few numbers so that none has to be shipped."""

import itertools
import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from PIL import Image, ImageChops, ImageDraw, ImageFont

import gateways

CLAY, CREAM, NIGHT = "#c99a72", "#f4ead8", "#22323a"
TEAL, RUST, OCHRE, SAGE, PLUM = "#1f6b70", "#b5522d", "#dba23c", "#8ba888", "#6d4159"
_FONT = Path(gateways.__file__).with_name("vendor") / "fraunces.ttf"

# Each shape's half-width from lip to foot, and its height, as parts of the picture's height.
_SHAPES = {
    "vase": ([0.065, 0.045, 0.075, 0.15, 0.165, 0.13, 0.08], 0.58),
    "bottle": ([0.035, 0.028, 0.032, 0.085, 0.105, 0.105, 0.09], 0.48),
    "jar": ([0.10, 0.11, 0.165, 0.17, 0.145, 0.095], 0.34),
    "cup": ([0.088, 0.088, 0.083, 0.062], 0.19),
    "bowl": ([0.21, 0.195, 0.15, 0.07], 0.17),
}


@dataclass(frozen=True)
class Pot:
    shape: str
    glaze: str
    across: float  # where it stands, from 0 at the left to 1


def still_life(wall: str, pots: Sequence[Pot], size: tuple[int, int] = (900, 600)) -> BytesIO:
    """Pots on a bench, before an arch of light. The first is at the back."""
    width, height = size
    image = Image.new("RGB", (width * 2, height * 2), wall)
    draw, bench = ImageDraw.Draw(image, "RGBA"), round(image.height * 0.76)
    arch = (image.width * 0.28, image.height * 0.1, image.width * 0.72, image.height * 2)
    draw.rounded_rectangle(arch, image.width * 0.22, "#ffffff38")
    draw.rectangle((0, bench, *image.size), "#e9d9bf")
    for place, pot in enumerate(pots):
        _draw_pot(image, pot, bench + round(image.height * (0.06 + 0.035 * place)))
    return _saved(image.reduce(2))


def _draw_pot(image: Image.Image, pot: Pot, foot: int) -> None:
    outline, tall = _SHAPES[pot.shape]
    unit, centre = min(image.height, image.width * 0.8), round(image.width * pot.across)
    height, half = round(tall * unit), round(max(outline) * unit)
    radii = [unit * _along(outline, row / height) for row in range(height)]
    lip, base = radii[0], radii[-1]
    draw = ImageDraw.Draw(image, "RGBA")
    shadow = (centre - base, foot - base * 0.2, centre + base + half * 0.9, foot + base * 0.24)
    draw.ellipse(shadow, "#3a241430")

    body = Image.new("RGB", (half * 2, height + half), CLAY)
    mask, chance = Image.new("L", body.size), random.Random(pot.shape + pot.glaze)
    glaze, phase = ImageDraw.Draw(body, "RGBA"), chance.uniform(0, 6)
    edge = [(x, height * (0.76 + 0.03 * math.sin(x * 7 / half + phase))) for x in range(half * 2)]
    glaze.polygon([(0, 0), *edge, (half * 2, 0)], pot.glaze)
    for _ in range(height * half // 900):
        x, y = chance.uniform(0, half * 2), chance.uniform(0, height)
        glaze.circle((x, y), chance.uniform(1, 3), "#2a1a1050")
    shape = ImageDraw.Draw(mask)
    for row in range(0, height, 2):  # a pot is a pile of circles, seen from a little above
        ring = (half - radii[row], row, half + radii[row], row + radii[row] * 0.2)
        shape.ellipse(ring, 255)
    light = [round(255 - 125 * abs(x / 63 - 0.3) ** 1.6 / 0.7**1.6) for x in range(64)]
    lit = Image.frombytes("L", (64, 1), bytes(light)).resize(body.size).convert("RGB")
    image.paste(ImageChops.multiply(body, lit), (centre - half, top := foot - height), mask)
    mouth = (centre - lip, top - lip * 0.1, centre + lip, top + lip * 0.24)
    draw.ellipse(mouth, pot.glaze)
    draw.ellipse(mouth, "#00000078", CREAM, 5)


def _along(points: Sequence[float], part: float) -> float:
    """The value at that fraction of the way along the Bézier curve with these control points."""
    while len(points) > 1:
        points = [a + (b - a) * part for a, b in itertools.pairwise(points)]
    return points[0]


def cover(title: str, ground: str, size: tuple[int, int] = (600, 850)) -> BytesIO:
    """A title above rows of quarter circles."""
    image = Image.new("RGB", (size[0] * 2, size[1] * 2), ground)
    draw, chance, tile = ImageDraw.Draw(image), random.Random(title), image.width // 4
    inks = [each for each in (CREAM, OCHRE, RUST, SAGE, TEAL) if each != ground]
    for top in range(image.height - tile, image.height * 2 // 5, -tile):
        for left in range(0, image.width, tile):
            turn = chance.randrange(4)
            x, y = left + tile * (turn in (1, 2)), top + tile * (turn in (2, 3))
            box = (x - tile, y - tile, x + tile, y + tile)
            draw.pieslice(box, turn * 90, turn * 90 + 90, chance.choice(inks))
    margin, letters = min(image.size) // 12, min(image.size) // 7
    draw.multiline_text((margin, margin), title, CREAM, ImageFont.truetype(_FONT, letters))
    return _saved(image.reduce(2))


def mark() -> BytesIO:
    """A pot in a kiln's arch, for the logo and the icon."""
    image = Image.new("RGBA", (1024, 1024))
    draw, (outline, _) = ImageDraw.Draw(image), _SHAPES["vase"]
    draw.rounded_rectangle((32, 0, 992, 1023), 480, TEAL, corners=(True, True, False, False))
    side = [(1900 * _along(outline, row / 620), 260 + row) for row in range(620)]
    draw.polygon([(512 + x, y) for x, y in side] + [(512 - x, y) for x, y in side[::-1]], CREAM)
    return _saved(image.reduce(4))


def _saved(image: Image.Image) -> BytesIO:
    image.save(file := BytesIO(), "PNG", compress_level=0)
    file.seek(0)
    return file
