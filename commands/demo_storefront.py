"""Dress the demo shop: its brand, its products' pictures and texts, and a weekly timetable."""

from datetime import timedelta
from io import BytesIO
from pathlib import Path

from commands import demo_pictures as draw
from commands.demo_pictures import CREAM, NIGHT, OCHRE, PLUM, RUST, SAGE, TEAL, Pot
from gateways import clock
from rules.actors import COMMAND_LINE
from rules.catalogue_entries import entry_of_product
from rules.catalogue_file import parse_toml
from services.catalogue import brand, catalogue, gallery

_SAND, _BLUSH, _MIST, _STRAW = "#d9b99b", "#e3b8a6", "#a9c2c0", "#e6c887"
_ON_THE_BENCH = [
    Pot("vase", TEAL, 0.47),
    Pot("bottle", CREAM, 0.25),
    Pot("jar", RUST, 0.72),
    Pot("cup", OCHRE, 0.36),
    Pot("bowl", SAGE, 0.6),
]
_STILL_LIFES = {
    "wheel-taster": (_MIST, [Pot("jar", TEAL, 0.4), Pot("bowl", CREAM, 0.62)]),
    "drop-in": (PLUM, [Pot("vase", CREAM, 0.44), Pot("cup", OCHRE, 0.64)]),
    "glazing": (
        _SAND,
        [Pot("bottle", it, 0.3 + 0.2 * n) for n, it in enumerate((RUST, TEAL, OCHRE))],
    ),
    "family-clay": (_STRAW, [Pot("jar", RUST, 0.5), Pot("cup", TEAL, 0.3), Pot("cup", SAGE, 0.7)]),
    "beginners": (SAGE, [Pot("bottle", NIGHT, 0.38), Pot("bowl", RUST, 0.56)]),
    "first-visit": (_BLUSH, [Pot("cup", CREAM, 0.42), Pot("cup", TEAL, 0.58)]),
    "three-pack": (
        _MIST,
        [Pot("cup", it, 0.34 + 0.16 * n) for n, it in enumerate((RUST, CREAM, PLUM))],
    ),
    "club": (_BLUSH, [Pot("jar", PLUM, 0.42), Pot("cup", CREAM, 0.62)]),
    "regular": (TEAL, _ON_THE_BENCH[1:]),
}
_BOOK, _CARD = (600, 850), (900, 600)
_COVERS = {
    "numerical-pack": ("Numerical\nreasoning", NIGHT, _BOOK),
    "verbal-pack": ("Verbal\nreasoning", PLUM, _BOOK),
    "glaze-app": ("Glaze\ncalculator", TEAL, (700, 700)),
    "everything": ("The whole\nshelf", RUST, _BOOK),
    "interview-workshop": ("Interview\nworkshop", NIGHT, _CARD),
    "gift": ("Gift card", RUST, _CARD),
    "library": ("Glaze library", PLUM, _CARD),
}


def dress() -> None:
    document = parse_toml(Path(__file__).with_suffix(".toml").read_bytes())
    shop = catalogue.current()
    for slug, details in document["products"].items():
        document["products"][slug] = entry_of_product(shop, shop.products[slug]) | details
    today = shop.day_of(clock.now())
    weeks = {"from": today + timedelta(days=4), "until": today + timedelta(weeks=5), "capacity": 8}
    document["products"]["glazing"]["repeats"] = [weeks | {"weekdays": ["wed"], "time": "18:30"}]
    document["products"]["wheel-taster"]["repeats"] = [
        weeks | {"weekdays": ["sat"], "time": "10:00"}
    ]
    catalogue.apply(document, COMMAND_LINE, "Dressed the shop")

    pictures = {"logo": draw.mark(), "icon": draw.mark()}
    pictures["picture"] = draw.still_life(_SAND, _ON_THE_BENCH, (1200, 800))
    brand.save({}, pictures, "Five glazed pots on a bench", COMMAND_LINE)
    for slug, (wall, pots) in _STILL_LIFES.items():
        _show(slug, draw.still_life(wall, pots))
    for slug, (title, ground, size) in _COVERS.items():
        _show(slug, draw.cover(title, ground, size))
    _show("wheel-taster", draw.still_life(_BLUSH, [Pot("vase", NIGHT, 0.5)], (600, 750)))
    _show("wheel-taster", draw.still_life(_STRAW, [Pot("bowl", TEAL, 0.5)], (700, 700)))
    sample = BytesIO(b"Question 1. A price of 15 falls by 65%. What is it now?\n")
    gallery.set_sample(catalogue.product_row("numerical-pack"), "paper-1.txt", sample, COMMAND_LINE)


def _show(slug: str, picture: BytesIO) -> None:
    gallery.add_picture(catalogue.product_row(slug), picture, COMMAND_LINE)
