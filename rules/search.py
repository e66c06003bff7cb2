"""What a search matches, alike in every list.

Each word that is typed must be somewhere in the row. Case, accents and punctuation count for
nothing, so KOPPEL finds Köppel, and k7qm2abcde finds K7QM2-ABCDE.
"""

import re

from rules.text import folded

_LONGEST_WORD = 30
_MOST_TERMS = 8
_PART = re.compile(r"[^\W_]+")


def terms_of(search: str) -> list[str]:
    """A search that is only punctuation is kept as one term, and so matches nothing."""
    terms = [_squashed(word)[:_LONGEST_WORD] for word in search.split()]
    return list(dict.fromkeys(filter(None, terms)))[:_MOST_TERMS] or search.split()[:1]


def matches(search: str, *texts: str | None) -> bool:
    known = [_squashed(text) for text in texts if text]
    return all(any(term in text for text in known) for term in terms_of(search))


def searchable(*texts: str | None) -> str:
    """The text to store in a column that is searched for each term with LIKE."""
    return " ".join(_squashed(text) for text in texts if text)


def endings_of(*texts: str | None) -> set[str]:
    """Every suffix of the texts.

    An index finds only prefixes, and any substring is the prefix of some suffix.
    """
    known = (_squashed(text) for text in texts if text)
    return {text[start : start + _LONGEST_WORD] for text in known for start in range(len(text))}


def words_of(*texts: str | None) -> set[str]:
    """The words that a search can begin with: R-000012 has r000012, 000012 and 12."""
    words = set()
    for chunk in folded(" ".join(filter(None, texts))).split():
        parts = _PART.findall(chunk)
        for start, part in enumerate(parts):
            words.add("".join(parts[start : start + _LONGEST_WORD])[:_LONGEST_WORD])
            if part.isdigit():
                words.add(part.lstrip("0")[:_LONGEST_WORD])
    return words - {""}


def _squashed(text: str) -> str:
    return "".join(_PART.findall(folded(text)))
