"""The European Central Bank's feed of exchange rates."""

import time

import requests

from rules.exchange import BadFeed, Feed, read_feed

_TIMEOUT_SECONDS = 10
_LARGEST = 100_000  # a day's rates take under 2 kB


def fetch(url: str) -> Feed:
    content, deadline = b"", time.monotonic() + _TIMEOUT_SECONDS
    try:
        with requests.get(url, timeout=_TIMEOUT_SECONDS, stream=True) as answer:
            if answer.status_code != 200:
                raise BadFeed(f"The feed answered {answer.status_code}.")
            for chunk in answer.iter_content(1024):
                content += chunk
                if len(content) > _LARGEST or time.monotonic() > deadline:
                    raise BadFeed("The feed's answer is too long to be a day's rates.")
    except requests.RequestException:
        raise BadFeed("The feed did not answer.") from None
    return read_feed(content)
