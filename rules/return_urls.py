"""Where a buyer may be sent back to."""

import re
from collections.abc import Collection
from urllib.parse import quote, urlsplit

# Stripe allows 5,000; proxies commonly refuse a Location header near 4 KB.
LONGEST_URL = 2000

# Browsers and Python disagree on where the host ends when these appear.
_MISLEADING = re.compile(r"[\x00-\x1f\x7f\\]")
_USUAL_PORTS = {"http": 80, "https": 443}

THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


def origin_of(url: str) -> str | None:
    """https://shop.example, or None for anything but a plain web address."""
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return None
    if _MISLEADING.search(url) or "@" in parts.netloc:
        return None
    if parts.scheme not in _USUAL_PORTS or not parts.hostname:
        return None
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    suffix = "" if port in (None, _USUAL_PORTS[parts.scheme]) else f":{port}"
    return f"{parts.scheme}://{host}{suffix}"


def is_local_path(url: str) -> bool:
    return url.startswith("/") and not url.startswith("//") and not _MISLEADING.search(url)


def safe_return_url(url: str, public_url: str, other_origins: Collection[str]) -> str:
    url = url.strip()
    if is_local_path(url):
        url = public_url + url
    encoded = quote(url, safe="%/:=&?~#+!$,;'@()*[]{}")
    allowed = origin_of(url) in (public_url, *other_origins) and len(encoded) <= LONGEST_URL
    return encoded if allowed else f"{public_url}/account"


def with_parameter(url: str, parameter: str) -> str:
    parts = urlsplit(url)
    return parts._replace(query=f"{parts.query}&{parameter}".lstrip("&")).geturl()
