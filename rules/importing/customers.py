"""Turn a file's rows into people, and what each of them holds."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum

from rules.catalogue import Catalogue
from rules.emails import clean_email
from rules.importing.customer_cells import credits_in, gift_in
from rules.importing.customer_layout import EACH
from rules.importing.customer_products import BY_BOOKINGS, Choice, Products
from rules.importing.days import read_day
from rules.importing.review import Review
from rules.importing.rows import Row
from rules.money import show
from rules.products import Kind
from rules.wording import as_day, count
from rules.years import YEARS

DAYS_FOR_A_CLASS = 365  # as long as a credit that is given for a seat
_MOST_FOR_A_PERSON = 100
_PROGRESS_EVERY = 2000


class Held(StrEnum):
    CREDITS = "credits"
    GIFT = "gift"
    PRODUCT = "product"


@dataclass(frozen=True)
class Holding:
    what: Held
    choice: Choice | None = field(compare=False, repr=False)  # a gift balance needs none
    key: str = ""  # the key of that choice
    number: int = 1  # of credits, or of minor units
    last_day: date | None = None  # of credits, if the file gives one

    def described(self, currency: str) -> str:
        if self.choice is None:
            return f"a gift balance of {show(self.number, currency)}"
        if self.what is Held.PRODUCT:
            return self.choice.name
        until = f" until {as_day(self.last_day.isoformat())}" if self.last_day else ""
        return f"{count(self.number, 'credit')} ({self.choice.name}){until}"

    def has_expired(self, today: date) -> bool:
        return self.last_day is not None and self.last_day < today


@dataclass(eq=False)
class Entry:
    """What one row says of one person."""

    row: Row
    email: str
    holdings: list[Holding]


def days_valid(choice: Choice) -> int:
    return choice.product.terms_of(choice.variant).get("valid_days", DAYS_FOR_A_CLASS)


def entries_of(
    seen: Review, shop: Catalogue, today: date, progress: Callable[[float], None] = lambda _: None
) -> list[Entry]:
    """Also writes on each row any fault, doubt or note that it finds there."""
    reader, entries = _Reader(seen, shop, today), []
    for done, row in enumerate(seen.rows, 1):
        if not row.is_out and (entry := reader.read(row)):
            entries.append(entry)
        if done % _PROGRESS_EVERY == 0:
            progress(done / len(seen.rows))
    return entries


class _Reader:
    def __init__(self, seen: Review, shop: Catalogue, today: date) -> None:
        self._products, self._currency, self._today = Products(shop), shop.currency, today
        heading = "".join(it.heading for it in seen.columns if it.role == "gift_balance")
        self._sign = "".join(it for it in heading if unicodedata.category(it) == "Sc")
        self._names: dict[str, str] = {}
        self._held: set[tuple[str, Holding]] = set()
        self._how_many: Counter[str] = Counter()
        self._credits = self._gifts = 0  # so far

    def read(self, row: Row) -> Entry | None:
        credits, credits_fault = credits_in(row.text_of("credits"))
        gift, gift_fault = gift_in(row.text_of("gift_balance"), self._currency)
        if not (row.email or row.name) and self._is_sum(credits, gift):
            row.left_out, row.fault = "it is a total", "it has no email address"
            return None
        self._credits, self._gifts = self._credits + credits, self._gifts + gift
        email = _email(row)
        row.fault = row.fault or credits_fault or gift_fault or self._other_money(row, gift)
        if row.fault or row.waits_for_value:
            return None
        said = list(self._holdings(row, credits, gift))
        if self._how_many[email] + len(said) > _MOST_FOR_A_PERSON:
            row.fault = f"it gives one person more than {_MOST_FOR_A_PERSON} products and balances"
        if row.fault:
            return None
        if row.name and self._names.setdefault(email, row.name) != row.name:
            row.notes.append("an earlier row has another name for this address, which is kept")
        return Entry(row, email, [each for each in said if self._counts(row, email, each)])

    def _is_sum(self, credits: int, gift: int) -> bool:
        adds_up = credits in (0, self._credits) and gift in (0, self._gifts)
        return adds_up and bool(credits or gift) and len(self._how_many) > 1

    def _other_money(self, row: Row, gift: int) -> str:
        for unit in filter(None, (row.text_of("currency"), self._sign) if gift else ()):
            if gift_in(f"1 {unit}", self._currency).fault:
                return f"its gift balance is in {unit[:10]}, and the shop is in {self._currency}"
        return ""

    def _holdings(self, row: Row, credits: int, gift: int) -> Iterator[Holding]:
        named = self._products.importable.get(row.meanings.get("product") or "")
        kind = named and named.product.kind
        owned = []
        if named and (kind is Kind.DIGITAL or self._products.owned_parts(named)):
            owned.append(Holding(Held.PRODUCT, named, named.key))
        if gift:
            owned.append(Holding(Held.GIFT, None, number=gift))
        elif kind is Kind.GIFT_CARD and not row.text_of("gift_balance"):
            row.doubts.append("it names a gift card but has no gift balance, so it would get none")
        packs = self._packs(row, named, credits)
        last_day = self._last_day(row) if packs else None
        for pack, number in packs:
            yield Holding(Held.CREDITS, pack, pack.key, number, last_day)
        if owned and row.text_of("expires") and not (packs or row.text_of("credits")):
            self._remark_on_expiry(row)
        yield from owned

    def _packs(self, row: Row, named: Choice | None, credits: int) -> list[tuple[Choice, int]]:
        """What its credits are for, and how many they are."""
        if credits:
            chosen = self._products.for_credits.get(row.meanings.get("pack") or "")
            pack = self._products.credits_are_for(named) or chosen
            return [(pack, credits)] if pack else []
        if named is None or row.text_of("credits"):
            return []
        if named.product.kind is Kind.CLASS:
            row.doubts.append(
                f"it names the class {named.name} but has no credits, so it would get none: "
                f"{BY_BOOKINGS}"
            )
        packs = self._products.packs_in(named)
        whole = [(it, it.product.terms_of(it.variant)["credits"]) for it in packs]
        row.doubts += (
            f"it does not say how many credits of {it.name} are left, so it would get all {number}"
            for it, number in whole
        )
        return whole

    def _last_day(self, row: Row) -> date | None:
        if not (text := row.text_of("expires")):
            return None
        day = read_day(text, row.meanings.get("dates"))
        if day is None or day.year not in YEARS:
            row.fault = (
                f"its expiry, “{text[:40]}”, is no day from {YEARS[0]} to {YEARS[-1]}. Credits "
                "always expire, so give one such as 2031-12-31, or leave it empty"
            )
        return day

    def _remark_on_expiry(self, row: Row) -> None:
        day = read_day(row.text_of("expires"), row.meanings.get("dates"))
        if day and day < self._today:
            row.doubts.append("it has expired, but only credits expire here, so it would be valid")
        else:
            row.notes.append("only credits expire here, so its expiry is not used")

    def _counts(self, row: Row, email: str, holding: Holding) -> bool:
        one_is_enough = holding.choice and holding.choice.product.one_is_enough
        can_repeat = holding.what is not Held.PRODUCT or not one_is_enough
        is_another = can_repeat and row.meanings.get("repeats") == EACH
        if (email, holding) in self._held and not is_another:
            row.notes.append("what it repeats from an earlier row is counted once")
            return False
        self._held.add((email, holding))
        self._how_many[email] += 1
        return True


def _email(row: Row) -> str:
    try:
        return clean_email(row.email)
    except ValueError:
        subject = f"“{row.email[:60]}” is" if row.email else "it has"
        row.fault = row.fault or f"{subject} no email address"
        return ""
