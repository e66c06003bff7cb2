"""Checks a licence key, as a seller's software would. It needs no secret and no library.

python examples/licence_client.py https://shop.example PRODUCT KEY "Ada's laptop"
"""

import json
import sys
from urllib.error import HTTPError
from urllib.request import Request, urlopen


def ask(shop: str, action: str, **body: str) -> bool:
    """Raises OSError if the shop cannot say. Do not lock a buyer out for that."""
    url, headers = f"{shop}/api/v1/licences/{action}", {"Content-Type": "application/json"}
    with urlopen(Request(url, json.dumps(body).encode(), headers), timeout=10) as answer:
        return bool(json.load(answer)["valid"])


def main(shop: str, product: str, key: str, device: str) -> str:
    """A real program activates once, when the key is typed, and validates at each start."""
    licence = {"product": product, "key": key, "device": device}
    try:
        is_licensed = ask(shop, "validate", **licence) or ask(shop, "activate", **licence)
    except HTTPError as refusal:
        if refusal.code != 409:
            raise
        return str(json.load(refusal)["message"])  # one device too many
    return "Licensed." if is_licensed else "That key is not valid."


if __name__ == "__main__":
    sys.stdout.write(main(*sys.argv[1:]) + "\n")
