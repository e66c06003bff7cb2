"""A light and a dark palette from the brand's one colour, readable whichever colour that is."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from coloraide import Color

_FOR_TEXT, _FOR_SHAPES = 4.5, 3  # the contrasts that WCAG's level AA asks for
# Chromas in OKLCH: below the first a colour looks grey, and from the second it is vivid.
_GREY, _VIVID = 0.02, 0.08


@dataclass(frozen=True)
class Palette:
    """Each is a colour such as #1f5f8b, and a custom property in base.css."""

    paper: str
    card: str
    wash: str
    line: str
    edge: str
    ink: str
    quiet: str
    accent: str  # readable as text on every background
    on_accent: str
    button: str  # the brand's own colour, even where that is too pale for text
    button_hover: str
    on_button: str
    good: str
    good_wash: str
    warn: str
    warn_wash: str

    @property
    def backgrounds(self) -> tuple[str, ...]:
        return self.paper, self.card, self.wash, self.good_wash, self.warn_wash


_OUR_LIGHT = Palette(
    paper="#f7f2e9",
    card="#fffdf9",
    wash="#eee6d7",
    line="#e0d6c6",
    edge="#8c8072",
    ink="#261f19",
    quiet="#685d51",
    accent="#a8401c",
    on_accent="#ffffff",
    button="#a8401c",
    button_hover="#b5451e",
    on_button="#ffffff",
    good="#24603f",
    good_wash="#e0eedf",
    warn="#942c12",
    warn_wash="#fbe5d9",
)
_OUR_DARK = Palette(
    paper="#191512",
    card="#241f1a",
    wash="#2e2720",
    line="#3b332b",
    edge="#85796b",
    ink="#f3ebdf",
    quiet="#b5a898",
    accent="#f0946a",
    on_accent="#24120a",
    button="#f0946a",
    button_hover="#ffa072",
    on_button="#24120a",
    good="#98d6ac",
    good_wash="#1c3024",
    warn="#ffb39a",
    warn_wash="#3d2118",
)
# Lightness and chroma, in the light palette and in the dark. The hue is the brand's.
_NEUTRALS = {
    "paper": ((0.972, 0.007), (0.195, 0.010)),
    "card": ((0.997, 0.002), (0.240, 0.013)),
    "wash": ((0.935, 0.015), (0.280, 0.016)),
    "line": ((0.890, 0.016), (0.330, 0.018)),
    "edge": ((0.595, 0.022), (0.590, 0.022)),
    "ink": ((0.235, 0.018), (0.945, 0.010)),
    "quiet": ((0.480, 0.022), (0.745, 0.020)),
}


@lru_cache(maxsize=64)
def palette(colour: str, dark: bool = False) -> Palette:
    """The palette for a brand's colour, or the default palette if `colour` is empty."""
    ours = _OUR_DARK if dark else _OUR_LIGHT
    if not colour:
        return ours
    brand = _in_oklch(colour)
    tint = min(1, brand["chroma"] / _VIVID)
    neutrals = {}
    for name, (in_light, in_dark) in _NEUTRALS.items():
        lightness, chroma = in_dark if dark else in_light
        neutrals[name] = _shade(brand, lightness, chroma * tint)
    tinted = replace(ours, **neutrals)
    accent = _readable(colour, tinted, dark)
    stands_out = _contrast(colour, tinted.card) >= _FOR_SHAPES or (tint == 1 and not dark)
    button = colour if stands_out else accent
    on_button = _text_on(button)
    away_from_its_text = -0.04 if on_button == "#ffffff" else 0.04
    fill = _in_oklch(button)
    return replace(
        tinted,
        accent=accent,
        on_accent=_text_on(accent),
        button=button,
        button_hover=_shade(fill, fill["lightness"] + away_from_its_text, fill["chroma"]),
        on_button=on_button,
    )


def _readable(colour: str, on: Palette, dark: bool) -> str:
    """The colour itself if it can be read, or else a shade of the same hue."""
    brand = _in_oklch(colour)
    if brand["chroma"] < _GREY:  # a middling grey would look disabled
        shades = iter([on.ink])
    else:
        percents = range(74, 101) if dark else range(56, -1, -1)
        shades = (_shade(brand, percent / 100, brand["chroma"]) for percent in percents)
    while min(_contrast(colour, background) for background in on.backgrounds) < _FOR_TEXT:
        colour = next(shades)
    return colour


def _text_on(background: str) -> str:
    """White or black. One of the two has enough contrast on any colour."""
    return "#ffffff" if _contrast(background, "#ffffff") >= _FOR_TEXT else "#000000"


def _shade(colour: "Color", lightness: float, chroma: float) -> str:
    shade = colour.clone().set("lightness", lightness).set("chroma", chroma)
    return shade.convert("srgb").to_string(hex=True, fit="raytrace")


def _contrast(one: str, other: str) -> float:
    return _in_oklch(one).contrast(other)


def _in_oklch(colour: str) -> "Color":
    from coloraide import Color  # here, since it takes a tenth of a second to load.

    return Color(colour).convert("oklch")
