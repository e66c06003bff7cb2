"""What the booking form and the door's walk-in share: how many at each price, and the money."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Self

from wtforms import BooleanField, Field

from blueprints import fields, forms, visitor
from models.payments import BY_HAND, PaymentKind
from rules.errors import Invalid, invalid
from rules.items import MOST_SEATS
from rules.money import show
from rules.products import DEFAULT_VARIANT, Product, Variant
from rules.wording import count
from services.checkout import carts
from services.checkout.saved_cart import Guest
from services.grants import member_seats
from services.orders import quotes
from services.orders.quotes import Cart

_A_NUMBER = 0, MOST_SEATS


def way_by_hand(text: str | None) -> PaymentKind | None:
    return next((way for way in BY_HAND if way == text), None)


def named_way(text: str) -> PaymentKind:
    if way := way_by_hand(text):
        return way
    raise Invalid("Say whether that was cash, a bank transfer or a card reader.")


class SaleForm(forms.Form):
    """`seats` is how many are at the product's own price.

    If it has no other price, an empty `seats` means one.
    """

    seats: fields.Whole
    email: fields.Email
    credits = BooleanField("Use the credits or membership of that address")
    product: Product | None = None
    variants: Sequence[Variant] = ()

    @classmethod
    def of(cls, product: Product | None, now: datetime | None, **more: Any) -> Self:
        """The form, with a number field for each variant on sale and for each of its add-ons."""
        if product is None:
            return cls(**more)
        variants = product.variants_on_sale(now)
        numbers: dict[str, object] = {
            _number_of(each): fields.Whole(each.label, _A_NUMBER) for each in variants[1:]
        }
        for variant in variants:
            for add_on in product.optional_add_ons:
                label = f"Of those, with {add_on.name}"
                numbers[_number_of(variant, add_on)] = fields.Whole(label, _A_NUMBER)
        form = cls.extended(numbers)(**more)
        form.product, form.variants = product, variants
        for name in numbers:  # HTMX takes a dot in an id for a class
            form[name].id = form[name].label.field_id = name.replace(".", "--")
        if len(variants) > 1:
            form.seats.label.text = variants[0].label
        return form

    @property
    def rows(self) -> list[tuple[Variant | None, Field, list[Field]]]:
        """Each variant, with its number field and those of its add-ons."""
        add_ons = self.product.optional_add_ons if self.product else []
        return [
            (each, self[_number_of(each)], [self[_number_of(each, add_on)] for add_on in add_ons])
            for each in self.variants
        ] or [(None, self.seats, [])]

    def guests(self, names: Sequence[str]) -> list[Guest]:
        """One for each seat or copy, in the order of the form's fields."""
        guests, add_ons = [], self.product.optional_add_ons if self.product else []
        for variant, number, numbers in self.rows:
            wanted = {it.slug: field.data or 0 for it, field in zip(add_ons, numbers, strict=True)}
            how_many = 1 if number.data is None and len(self.variants) <= 1 else number.data or 0
            for field in numbers:
                if (field.data or 0) > how_many:
                    raise invalid(field.name, f"That is more than the {how_many} beside it.")
            for index in range(how_many):
                added = [slug for slug, with_it in wanted.items() if index < with_it]
                slug = variant.slug if variant else DEFAULT_VARIANT
                guests.append(Guest(name="", answers={}, variant=slug, add_ons=added))
        if not guests:
            raise invalid("seats", "Give a number of 1 or more.")
        for guest, name in zip(guests, names, strict=False):
            guest["name"] = name
        return guests

    def ask_to_pay(self, cart: Cart, *, by_hand: bool) -> None:
        """Have staff confirm the credits to use and the money to take, before it is booked."""
        if not (by_hand or cart.credits_of):
            return self.ask_first([], "")
        quote = (priced := quotes.price(cart)).quote
        said = [
            f"Their membership, {each.label}, pays for their seat."
            if each.only_for is not None
            else f"It takes {count(used, 'credit')}, leaving {each.number - used} ({each.label})."
            for each, used in quote.credits_used.items()
            if cart.credits_of
        ]
        if cart.credits_of and not said:
            reasons = (member_seats.why_not(cart.credits_of, date) for date in priced.dates)
            none = "That address has no credits or membership for this."
            raise invalid("credits", next(filter(None, reasons), none))
        if not (quote.due and by_hand):
            return self.ask_first(said, "Use them")
        to_pay = (each.name for each in quote.prices if each not in quote.by_credit)
        what = ", ".join(f"{number} × {name}" for name, number in Counter(to_pay).items())
        due = show(quote.due, quote.currency)
        said.append(f"Take {due} {cart.paid_by.how}, for {what}.")
        if quote.gift_amount:
            said.append(
                f"Their gift card pays the other {show(quote.gift_amount, quote.currency)}."
            )
        return self.ask_first(said, f"I have taken {due}")

    def whose_credits(self) -> str | None:
        if self.credits.data and not self.email.data:
            raise invalid("email", "Give the address that has the credits.")
        return self.email.data if self.credits.data else None


def _number_of(variant: Variant, add_on: Variant | None = None) -> str:
    name = "seats" if variant.slug == DEFAULT_VARIANT else f"seats.{variant.slug}"
    return f"with.{variant.slug}.{add_on.slug}" if add_on else name


def with_code(cart: Cart, text: str) -> Cart:
    """The cart with the typed code, which may be a discount's or a gift card's."""
    code, _ = carts.check_code(text, visitor.asker())
    return quotes.with_code(cart, code) if code else cart
