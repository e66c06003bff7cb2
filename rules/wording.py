"""Small pieces of the sentences that people read."""

from datetime import date, datetime


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or f'{noun}s'}"


def spaced(name: str | None) -> str:
    """card_country becomes "card country"."""
    return (name or "").replace("_", " ")


def as_sentence(text: str) -> str:
    return text[0].upper() + text[1:] + ("" if text.endswith((".", "?")) else ".")


def day_in_words(day: date) -> str:
    """24 December 2030."""
    return f"{day.day} {day:%B %Y}"


def moment_in_words(local: datetime) -> str:
    """Sat 9 March 2030, 10:00 GMT."""
    return f"{local:%a} {day_in_words(local)}, {local:%H:%M %Z}"


def as_day(year_month_day: str) -> str:
    return day_in_words(date.fromisoformat(year_month_day))
