"""A quote is a priced cart."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from math import ceil

from rules import card_check
from rules.catalogue import Catalogue
from rules.credits import Credits, assign
from rules.errors import CodeUnavailable, GiftCardUnavailable, Invalid
from rules.items import Unit
from rules.language import gettext
from rules.methods import CARD, LOCAL_METHODS
from rules.money import LARGEST_AMOUNT, LEAST_PAYMENTS, round_half_up, show, smallest_amount, spread
from rules.placement import Placement
from rules.regions import Price, Region

Amounts = Mapping[Unit, int]


@dataclass(frozen=True)
class Discount:
    code: str | None = None
    percent: int | None = None
    amount: int | None = None
    currency: str | None = None
    products: Sequence[str] = ()  # if empty, it is for every product
    per_customer: int | None = None


@dataclass(frozen=True)
class GiftMoney:
    code: str
    balance: int
    currency: str


@dataclass(frozen=True)
class Quote:
    placed: Placement
    units: Sequence[Unit]
    prices: Mapping[Unit, Price]  # a bundle has one, and its parts have none
    # In these two a bundle's price is spread over its parts.
    list_amounts: Amounts
    amounts: Amounts  # after a code or a credit
    by_credit: Mapping[Unit, Credits] = field(default_factory=dict)
    code: str | None = None
    gift_card: str | None = None
    gift_amount: int = 0
    gift_left: int = 0  # on the card afterwards
    card_countries: tuple[str, ...] = ()  # empty when any card will do
    mixed: bool = False  # a product with one price worldwide moved the rest to standard prices

    @property
    def region(self) -> Region:
        return self.placed.region

    @property
    def currency(self) -> str:
        return self.region.currency

    @property
    def total(self) -> int:
        return sum(self.amounts.values())

    @property
    def due(self) -> int:
        return self.total - self.gift_amount

    @property
    def discount(self) -> int:
        return sum(self.list_amounts.values()) - self.total

    def amount_with_parts(self, unit: Unit) -> int:
        parts = (each for each in self.units if each.is_part and each.parent is unit)
        return sum(self.amounts[each] for each in (unit, *parts))

    @property
    def worth(self) -> Fraction:
        """The total in the shop's currency, to compare with another region's."""
        listed = Price.of_all(list(self.prices.values()))
        return listed.worth * self.total / (listed.amount or 1)

    @property
    def seats(self) -> int:
        return sum(unit.date is not None for unit in self.units)

    @property
    def credits_used(self) -> Counter[Credits]:
        return Counter(self.by_credit.values())

    @property
    def membership(self) -> Unit | None:
        return next((unit for unit in self.units if unit.product.interval), None)

    @property
    def introductory(self) -> list[Unit]:
        """The units that are only for first-time customers, unless a credit pays for them."""
        return [
            it for it in self.units if "first_time_only" in it.terms and it not in self.by_credit
        ]

    @property
    def methods(self) -> list[str]:
        local = self.region.local_methods
        return [CARD, *(m for m in local if LOCAL_METHODS[m].takes(self.due, self.currency))]

    @property
    def fingerprint(self) -> str:
        """Equal for carts with the same items, terms, region, total, codes and card rule."""
        added = defaultdict(list)
        for unit in self.units:
            added[unit.main].append((unit.product.slug, unit.variant.slug, repr(unit.terms)))
        items = sorted((main.date or "", parts) for main, parts in added.items())
        paid_by = self.code, self.gift_card, self.total, sorted(self.card_countries)
        credits = sorted(repr((it.balance_id, it.membership_id)) for it in self.by_credit.values())
        terms = repr((items, self.region.slug, paid_by, *credits))
        return f"{self.currency}-{self.due}-{hashlib.sha256(terms.encode()).hexdigest()[:16]}"


def has_nothing_to_pay(fingerprint: str) -> bool:
    return fingerprint.split("-")[1:2] == ["0"]


def make_quote(
    catalogue: Catalogue,
    placed: Placement,
    units: Sequence[Unit],
    discount: Discount | Credits | None = None,
    gift: GiftMoney | None = None,
    own_price: int | None = None,
    own_credits: Sequence[Credits] = (),
) -> Quote:
    """`own_price` is what staff ask for all of it, in place of the catalogue's prices."""
    priced = [unit for unit in units if not unit.is_part]
    regional = [unit.product.regional for unit in priced]
    priced_in = placed if all(regional) else Placement(catalogue.standard)
    region, currency = priced_in.region, priced_in.region.currency
    prices = {unit: catalogue.price(unit.product, region, unit.variant) for unit in priced}
    if own_price is not None:
        shares = _spread(own_price, {unit: it.amount for unit, it in prices.items()}, currency)
        prices = {unit: Price.at_standard(share, currency) for unit, share in shares.items()}
    listed = {unit: price.amount for unit, price in prices.items()}
    if any(unit.product.kind.is_money and not amount for unit, amount in listed.items()):
        raise Invalid(gettext("A gift card must be worth something."))
    by_credit = _covered(listed, discount if isinstance(discount, Credits) else None, own_credits)
    payable = {unit: 0 if unit in by_credit else amount for unit, amount in listed.items()}
    is_checked = any(
        payable[unit] and (prices[unit].discounted or priced_in.chosen_by_visitor)
        for unit in priced
    )
    off = discount if isinstance(discount, Discount) else None
    amounts = _after_discount(payable, currency, off) if off else payable
    if off and by_credit and amounts == payable:
        discount = None  # credits have left the code nothing to take off, so it is not used
    total = sum(amounts.values())
    _check_total(total, currency, is_checked and not (off and off.percent == 100))
    to_pay = _counted([unit for unit in priced if unit not in by_credit])
    gift_amount = _paid_by(gift, amounts, catalogue, currency, is_checked) if gift and total else 0
    return Quote(
        placed=priced_in,
        units=units,
        prices=prices,
        list_amounts=_over_the_parts(listed, units, currency),
        amounts=_over_the_parts(amounts, units, currency),
        by_credit=by_credit,
        code=discount.code if discount else None,
        gift_card=gift.code if gift and gift_amount else None,
        gift_amount=gift_amount,
        gift_left=gift.balance - gift_amount if gift else 0,
        card_countries=card_check.countries_that_pass(catalogue, priced_in, to_pay)
        if is_checked
        else (),
        mixed=any(regional) and region != placed.region,
    )


def _spread(total: int, weights: Amounts, currency: str) -> dict[Unit, int]:
    """Share the total in proportion to the weights, or evenly if they are all 0."""
    numbers = list(weights.values()) if any(weights.values()) else [1] * len(weights)
    return dict(zip(weights, spread(total, numbers, smallest_amount(currency)), strict=True))


def _over_the_parts(amounts: Amounts, units: Sequence[Unit], currency: str) -> Amounts:
    """Move each bundle's amount onto its parts, in proportion to their standard prices."""
    result = {unit: amounts.get(unit, 0) for unit in units}
    for bundle in (unit for unit in amounts if unit.product.kind.is_priced_by_parts):
        parts = {unit: unit.variant.price for unit in units if unit.parent is bundle}
        result |= {bundle: 0, **_spread(amounts[bundle], parts, currency)}
    return result


def _counted(units: Sequence[Unit]) -> card_check.Wanted:
    numbers = Counter((unit.product.slug, unit.variant.slug) for unit in units)
    one_of = {(unit.product.slug, unit.variant.slug): unit for unit in units}
    return [(one_of[key].product, one_of[key].variant, number) for key, number in numbers.items()]


def _covered(listed: Amounts, typed: Credits | None, own: Sequence[Credits]) -> dict[Unit, Credits]:
    """Which credits pay for which seats, dearest seats first. Add-ons are still paid for."""
    seats = sorted((it for it in listed if it.date and listed[it]), key=lambda it: -listed[it])
    if typed is None:
        return assign(seats, own)
    if not any(seat.product.slug in typed.classes for seat in seats):
        raise CodeUnavailable(gettext("Those credits are not for anything in this cart."))
    if not any(map(typed.fits, seats)):
        raise CodeUnavailable(
            gettext("That credit is for a seat at a lower price. Choose that price.")
        )
    return assign(seats, [typed, *(each for each in own if each.balance_id != typed.balance_id)])


def _after_discount(payable: Amounts, currency: str, discount: Discount) -> Amounts:
    """A discount with no code is given by staff, and applies to gift cards too."""
    eligible = {
        unit: amount
        for unit, amount in payable.items()
        if not (discount.code and unit.product.kind.is_money)
        and (not discount.products or unit.product.slug in discount.products)
    }
    if not eligible:
        raise CodeUnavailable(gettext("That code is not for anything in this cart."))
    subtotal = sum(eligible.values())
    if discount.percent is not None:
        off = round_half_up(Fraction(subtotal * discount.percent, 100), smallest_amount(currency))
    elif discount.currency == currency:
        off = min(subtotal, discount.amount or 0)
    else:
        raise CodeUnavailable(
            gettext("That code works only on prices in %(currency)s.", currency=discount.currency)
        )
    return {**payable, **_spread(subtotal - off, eligible, currency)}


def _check_total(total: int, currency: str, needs_a_payment: bool) -> None:
    if needs_a_payment and not total:
        raise CodeUnavailable(
            gettext(
                "That code covers the whole price, which leaves no payment to check the "
                "country by. Add something to the cart, or change to the prices for any card."
            )
        )
    if total > LARGEST_AMOUNT:
        raise Invalid(
            gettext("%(amount)s is more than one payment can be.", amount=show(total, currency))
        )


def _paid_by(
    gift: GiftMoney, amounts: Amounts, catalogue: Catalogue, currency: str, is_checked: bool
) -> int:
    if any(unit.product.kind.is_money for unit in amounts):
        raise GiftCardUnavailable(
            gettext("A gift card cannot pay for an order that has a gift card in it.")
        )
    if is_checked:
        raise GiftCardUnavailable(
            gettext(
                "A gift card cannot pay a price that needs the card check. Use standard prices "
                "with it."
            )
        )
    if currency != gift.currency:
        raise GiftCardUnavailable(
            gettext("That gift card works only on prices in %(currency)s.", currency=gift.currency)
        )
    total, unit = sum(amounts.values()), smallest_amount(currency)
    if total <= gift.balance:
        return total
    # What is left must be enough for Stripe to take.
    least = LEAST_PAYMENTS.get(currency) or ceil(catalogue.least_worth / unit) * unit
    return max(0, min(gift.balance, total - least))
