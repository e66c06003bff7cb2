"""Small pieces of the sentences that people read."""

from datetime import date


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or f'{noun}s'}"


def spaced(name: str | None) -> str:
    """card_country becomes "card country"."""
    return (name or "").replace("_", " ")


def as_sentence(text: str) -> str:
    return text[0].upper() + text[1:] + ("" if text.endswith((".", "?")) else ".")


def as_day(year_month_day: str) -> str:
    """24 December 2030."""
    day = date.fromisoformat(year_month_day)
    return f"{day.day} {day:%B %Y}"
