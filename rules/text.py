"""Names and other short text that people type, made fit to store and to compare."""

import re
import unicodedata
from typing import Annotated

from pydantic import AfterValidator, StringConstraints

NAME_LENGTH = 100

_ACCENTS = re.compile(r"[\u0300-\u036f]")
_STROKED = str.maketrans("øłđħı", "oldhi")  # Unicode does not count these as accents
_BLANKS_AND_CONTROLS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


def one_line(text: str) -> str:
    return _BLANKS_AND_CONTROLS.sub(" ", text).strip()


def folded(text: str) -> str:
    """For comparing names: "Zoë" and "ZOE" come out the same."""
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold().translate(_STROKED)


def name_key(name: str) -> str:
    """The same for every spelling of one teacher or room."""
    return folded(one_line(name))


Name = Annotated[str, StringConstraints(max_length=NAME_LENGTH), AfterValidator(one_line)]
