"""What a search matches, alike in every list.

Each word that is typed must begin a word of the row. Case, accents and punctuation count for
nothing, so KOPPEL finds Köppel, and k7qm2abcde finds K7QM2-ABCDE.
"""

import re

from rules.text import folded

_LONGEST_WORD = 40
_MOST_TERMS = 8
# Chinese and Japanese have no spaces, so a word can begin at any of their characters.
_PART = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")


def terms_of(search: str) -> list[str]:
    """Punctuation alone is kept, and so matches nothing."""
    terms = ["".join(_PART.findall(chunk))[:_LONGEST_WORD] for chunk in folded(search).split()]
    return list(dict.fromkeys(filter(None, terms)))[:_MOST_TERMS] or search.split()[:1]


def words_of(*texts: str | None) -> set[str]:
    """ann.lee@example.com has annleeexamplecom, leeexamplecom, examplecom and com."""
    words = set()
    for chunk in folded(" ".join(filter(None, texts))).split():
        parts = _PART.findall(chunk)
        for start, part in enumerate(parts):
            words.add("".join(parts[start : start + _LONGEST_WORD])[:_LONGEST_WORD])
            if part.isdigit():  # receipt 12 is R-000012
                words.add(part.lstrip("0")[:_LONGEST_WORD])
    return words - {""}


def matches(search: str, *texts: str | None) -> bool:
    words = words_of(*texts) if search else ()
    return all(any(word.startswith(term) for word in words) for term in terms_of(search))
