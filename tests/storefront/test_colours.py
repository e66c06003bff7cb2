import random
import re
from dataclasses import asdict
from pathlib import Path

import pytest
from coloraide import Color

from rules.colours import palette

AWKWARD = ["#ffffff", "#000000", "#ffff00", "#777777", "#767676", "#0000ff", "#00ffff", "#fffffe"]
chance = random.Random(22)
ANY = [f"#{chance.randrange(1 << 24):06x}" for _ in range(150)]


def contrast(one, other):
    """By WCAG's own formula, and not the library's."""

    def luminance(colour):
        channels = [int(colour[at : at + 2], 16) / 255 for at in (1, 3, 5)]
        red, green, blue = (
            it / 12.92 if it <= 0.04045 else ((it + 0.055) / 1.055) ** 2.4 for it in channels
        )
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue

    darker, lighter = sorted(map(luminance, (one, other)))
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize("dark", [False, True])
def test_any_colour_gives_readable_pages(dark):
    for colour in ["", *AWKWARD, *ANY]:
        it = palette(colour, dark)
        assert all(re.fullmatch("#[0-9a-f]{6}", value) for value in asdict(it).values()), colour
        for ground in (it.paper, it.card, it.wash, it.good_wash, it.warn_wash):
            for text in (it.accent, it.ink, it.quiet, it.good, it.warn):
                assert contrast(text, ground) >= 4.5, (colour, text, ground)
            assert contrast(it.edge, ground) >= 3, (colour, ground)
        assert contrast(it.on_accent, it.accent) >= 4.5, colour
        assert contrast(it.on_button, it.button) >= 4.5, colour
        assert contrast(it.on_button, it.button_hover) >= 4.5, colour


@pytest.mark.parametrize("dark", [False, True])
def test_a_colour_is_kept_exactly_where_it_can_be_read_and_keeps_its_hue_elsewhere(dark):
    kept = 0
    for colour in ANY:
        it, given = palette(colour, dark), Color(colour).convert("oklch")
        if min(contrast(colour, ground) for ground in it.backgrounds) >= 4.51:
            assert it.accent == it.button == colour
            kept += 1
        elif given["chroma"] > 0.05:
            turned = abs(Color(it.accent).get("oklch.hue") - given["hue"])
            assert min(turned, 360 - turned) < 5, colour
    assert 20 < kept < len(ANY) - 20


def test_yellow_is_too_pale_for_links_but_still_fills_the_buttons():
    it = palette("#ffd400")
    assert (it.button, it.on_button) == ("#ffd400", "#000000")
    assert it.accent != "#ffd400"


def test_a_grey_tints_nothing():
    assert all(len({it[1:3], it[3:5], it[5:]}) == 1 for it in palette("#777777").backgrounds[:3])


def test_with_no_colour_the_palettes_are_those_of_the_style_sheet():
    sheet = (Path(__file__).parents[2] / "static/css/base.css").read_text()
    light, dark = re.findall(r":root \{(.*?)\}", sheet, re.DOTALL)[:2]
    for rule, ours in ((light, palette("")), (dark, palette("", dark=True))):
        found = re.findall(r"--([a-z-]+): (#\w+);", rule)
        assert {name.replace("-", "_"): value for name, value in found} == asdict(ours)
