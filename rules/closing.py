"""What a month keeps when it is closed, because later events could change it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Owed:
    currency: str
    live: bool  # false for what test orders have left
    gift_cards: int = 0
    credits: int = 0  # how many
    credits_value: int = 0  # at what was paid for them
    refunds: int = 0


@dataclass(frozen=True)
class Closing:
    owed: list[Owed]
    product_names: dict[int, str]
    timezone: str
