"""Count visitors once each, without keeping anything that says who they were.

Each visitor sets one of 65,536 bits. Processes merge their counts by OR, and the share of bits
still clear gives the number of visitors (linear counting): to about 1% up to 250,000 of them.
"""

import zlib
from collections.abc import Iterable
from math import log

MARKS = 2**16


def with_marks(packed: bytes | None, marks: Iterable[int]) -> bytes:
    bits = bytearray(zlib.decompress(packed) if packed else MARKS // 8)
    for mark in marks:
        bits[mark // 8] |= 1 << mark % 8
    return zlib.compress(bits)


def visitors_in(packed: bytes) -> int:
    clear = MARKS - int.from_bytes(zlib.decompress(packed)).bit_count()
    return round(MARKS * log(MARKS / max(1, clear)))
