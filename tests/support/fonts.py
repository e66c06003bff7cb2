"""Lay pages out in the same fonts on every machine.

DejaVu is used since it is a wide one, and Noto for the Devanagari that it lacks.
"""

import base64
from functools import cache
from importlib.metadata import distribution

from tests.support.world import ROOT

_BUNDLED = ("Fraunces", "Lora", "Jakarta", "Nunito")
_PIN = """async (faces) => {
    for (const [kind, weight, data] of faces) {
        const bytes = Uint8Array.from(atob(data), (character) => character.charCodeAt(0));
        document.fonts.add(await new FontFace(`pinned-${kind}`, bytes, { weight }).load());
        const property = kind === "sans" ? "--system" : "--mono";
        document.documentElement.style.setProperty(property, `pinned-${kind}`);
    }
    await document.fonts.ready;
    const elements = document.querySelectorAll("body, body *");
    return [...elements].map((element) => getComputedStyle(element).fontFamily.split(",")[0]);
}"""
_HAS_DEVANAGARI = r"/\p{Script=Devanagari}/u.test(document.body.textContent)"
_PIN_DEVANAGARI = """async (data) => {
    const bytes = Uint8Array.from(atob(data), (character) => character.charCodeAt(0));
    document.fonts.add(await new FontFace("pinned-noto", bytes, { weight: "100 900" }).load());
    const root = document.documentElement;
    for (const property of ["--system", "--serif", "--mono"]) {
        const [first] = getComputedStyle(root).getPropertyValue(property).split(",");
        if (first) root.style.setProperty(property, `${first}, pinned-noto`);
    }
}"""


@cache
def _faces():
    def read(kind, weight):
        folder = ROOT / "node_modules" / "@fontsource" / f"dejavu-{kind}" / "files"
        content = (folder / f"dejavu-{kind}-latin-{weight}-normal.woff2").read_bytes()
        return [kind, weight, base64.b64encode(content).decode()]

    return [read(kind, weight) for kind in ("sans", "mono") for weight in ("400", "700")]


@cache
def _devanagari():
    file = distribution("manimgx_fonts").locate_file("manimgx_fonts/NotoSansDevanagari[wght].ttf")
    return base64.b64encode(file.read_bytes()).decode()


def pin_fonts(page):
    """Fails if any of the page is still set in a font of the machine's."""
    assert set(page.evaluate(_PIN, _faces())) <= {"pinned-sans", "pinned-mono", *_BUNDLED}
    if page.evaluate(_HAS_DEVANAGARI):
        page.evaluate(_PIN_DEVANAGARI, _devanagari())
