"""Lay pages out in the same fonts on every machine: DejaVu, since it is a wide one."""

import base64
from functools import cache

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


@cache
def _faces():
    def read(kind, weight):
        folder = ROOT / "node_modules" / "@fontsource" / f"dejavu-{kind}" / "files"
        content = (folder / f"dejavu-{kind}-latin-{weight}-normal.woff2").read_bytes()
        return [kind, weight, base64.b64encode(content).decode()]

    return [read(kind, weight) for kind in ("sans", "mono") for weight in ("400", "700")]


def pin_fonts(page):
    """Fails if any of the page is still set in a font of the machine's."""
    assert set(page.evaluate(_PIN, _faces())) <= {"pinned-sans", "pinned-mono", *_BUNDLED}
