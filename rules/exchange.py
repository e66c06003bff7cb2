"""The European Central Bank's rates, and when they may move a price."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import date
from decimal import Context, Decimal
from functools import cache
from pathlib import Path
from typing import Self
from xml.etree import ElementTree

from rules.money import CURRENCIES

EURO = "EUR"
BUNDLED_FEED = Path(__file__).parent / "data" / "euro-rates.xml"
_DRIFT = Decimal("0.05")
# A rate that moves by more than this factor is held back. The limit grows with each day since the
# last good rate, since a currency can really slide while the feed is out of reach.
_WILD_JUMP, _MORE_EACH_DAY = Decimal("1.2"), Decimal("0.001")
_STALE_AFTER_DAYS = 7  # the feed has no new rates for four days at Easter
_SIX_DIGITS = Context(prec=6)
_CUBE = "{http://www.ecb.int/vocabulary/2002-08-01/eurofxref}Cube"


class BadFeed(Exception):
    """Its message is a sentence for staff."""


@dataclass(frozen=True)
class Published:
    per_euro: Decimal
    day: date

    def could_become(self, later: Self) -> bool:
        most = _WILD_JUMP + _MORE_EACH_DAY * (later.day - self.day).days
        return 1 / most <= later.per_euro / self.per_euro <= most


Feed = Mapping[str, Published]


@dataclass(frozen=True)
class Rates:
    last_good: Feed
    base: str  # the shop's currency
    # The rates that prices use, for one unit of `base`. Each changes only once the last good rate
    # has drifted 5% from it.
    in_use: Mapping[str, Decimal]
    # Newer than the last good ones, and held back until staff accept them.
    doubted: Feed

    @property
    def day(self) -> date:
        return self.last_good[EURO].day

    def for_shop_in(self, currency: str) -> Self:
        if currency == self.base:
            return self
        return replace(self, base=currency, in_use={})._following_drift()

    def after(self, feed: Feed, today: date) -> Self:
        if (day := feed[EURO].day) < self.day or not -1 <= (today - day).days <= _STALE_AFTER_DAYS:
            raise BadFeed(f"The feed's rates are dated {day}.")
        likely = [
            code for code, new in feed.items() if self.last_good.get(code, new).could_become(new)
        ]
        return replace(self, doubted=feed).believing(likely)

    def believing(self, currencies: Collection[str]) -> Self:
        believed = {code: new for code, new in self.doubted.items() if code in currencies}
        doubted = {code: new for code, new in self.doubted.items() if code not in currencies}
        return replace(
            self, last_good={**self.last_good, **believed}, doubted=doubted
        )._following_drift()

    def _following_drift(self) -> Self:
        if self.base not in self.last_good:
            return self
        in_use = dict(self.in_use)
        for currency, published in self.last_good.items():
            latest = _SIX_DIGITS.divide(published.per_euro, self.last_good[self.base].per_euro)
            if currency not in in_use or abs(latest / in_use[currency] - 1) >= _DRIFT:
                in_use[currency] = Decimal(f"{latest:f}")  # never as 1.2E+2
        return replace(self, in_use=in_use)


@cache
def bundled() -> Rates:
    return Rates(read_feed(BUNDLED_FEED.read_bytes()), "", {}, {})


def read_feed(content: bytes) -> Feed:
    try:
        [dated] = ElementTree.fromstring(content).iterfind(f".//{_CUBE}[@time]")
        day = date.fromisoformat(dated.attrib["time"])
        rates = {each.attrib["currency"]: _rate(each.attrib["rate"]) for each in dated}
    except (ElementTree.ParseError, LookupError, ValueError):
        raise BadFeed("The feed's answer is not a day's rates.") from None
    if not rates:
        raise BadFeed("The feed's answer has no rates.")
    rates[EURO] = Decimal(1)
    return {code: Published(rate, day) for code, rate in rates.items() if code in CURRENCIES}


def _rate(text: str) -> Decimal:
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9})?", text) or not Decimal(text):
        raise ValueError(text)
    return Decimal(text)
