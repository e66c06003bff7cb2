"""Small pieces of the sentences that people read."""


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def spaced(name: str | None) -> str:
    """card_country becomes "card country"."""
    return (name or "").replace("_", " ")
