"""What the API accepts."""

from collections import defaultdict
from dataclasses import replace
from datetime import date as Day
from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    model_validator,
)

from gateways import clock
from models import Order
from models.states import OrderState
from rules.billing import clean_address, clean_vat_number
from rules.campaigns import Tag
from rules.codes import MOST_USES, clean_code
from rules.countries import known_country
from rules.emails import Email, normalised
from rules.errors import Invalid
from rules.gifts import LONGEST_MESSAGE, Gift
from rules.items import MOST_ITEMS, MOST_SEATS, Item
from rules.language import known_language
from rules.methods import CARD
from rules.money import LARGEST_AMOUNT
from rules.products import DEFAULT_VARIANT
from rules.text import Name
from rules.years import YEARS
from services.catalogue import catalogue
from services.orders.quotes import Cart

Short = Annotated[str, Field(max_length=200)]
Method = Annotated[Short, AfterValidator(str.lower)]


def _in_a_likely_year(moment: datetime) -> datetime:
    if moment.year not in YEARS:
        raise ValueError(f"give a time between the years {YEARS[0]} and {YEARS[-1]}")
    return moment


Moment = Annotated[AwareDatetime, AfterValidator(_in_a_likely_year)]


def _optional(default: Any, **more: Any) -> Any:
    """A field that is left out of the request's digest while it has its default.

    Digests are stored with idempotency keys, so adding a field must not change them.
    """
    return Field(default, exclude_if=lambda value: value == default, **more)


class Body(BaseModel):
    model_config = ConfigDict(
        extra="forbid", strict=True, str_strip_whitespace=True, defer_build=True
    )


class GiftBody(Body):
    email: Email | None = None
    name: Name | None = None
    message: str = Field("", max_length=LONGEST_MESSAGE)
    send_on: Day | None = None

    @property
    def gift(self) -> Gift:
        return Gift(self.email or "", self.message, str(self.send_on or ""))


class ItemBody(Body):
    product: Short | None = None
    date: Short | None = None
    seats: int = Field(1, ge=1, le=MOST_SEATS)
    names: list[Name | None] = Field([], max_length=MOST_SEATS)
    variant: Short | None = _optional(None)
    add_ons: list[Short] = _optional([], max_length=MOST_ITEMS)
    gift: GiftBody | None = _optional(None, description="Whom a gift card is for.")

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if bool(self.product) == bool(self.date):
            raise ValueError("give either a product or a date")
        return self

    def item(self) -> Item:
        names = tuple(name or "" for name in self.names)
        choices = self.variant or DEFAULT_VARIANT, tuple(self.add_ons)
        if self.gift is None:
            return Item(self.product, self.date, self.seats, names, (), *choices)
        shop = catalogue.current()
        if (product := shop.products.get(self.product or "")) is None or not product.kind.is_money:
            raise Invalid("Only a gift card can have a `gift`.")
        if problem := self.gift.gift.problem(shop.day_of(clock.now())):
            raise Invalid(problem)
        for_whom = (self.gift.name or "",), (self.gift.gift.answers,)
        return Item(self.product, None, self.seats, *for_whom, *choices)


class QuoteBody(Body):
    items: list[ItemBody] = Field(min_length=1, max_length=MOST_ITEMS)
    country: Short | None = None
    code: Short | None = None
    gift_card: Short | None = _optional(None)
    language: Short | None = _optional(
        None, description="The buyer's, such as de-AT. If the shop lacks it, its own is used."
    )

    @property
    def offered_language(self) -> str | None:
        """The shop's own if it lacks the one asked for, since that is no reason to lose a sale."""
        return catalogue.current().offered(known_language(self.language)) if self.language else None

    def cart(self) -> Cart:
        items = [each.item() for each in self.items]
        return Cart(items, known_country(self.country), code=self.code, gift_card=self.gift_card)


class BillingBody(Body):
    company: Name = ""
    address: Annotated[str, AfterValidator(clean_address)] = ""
    vat_number: Annotated[str, AfterValidator(clean_vat_number)] = ""


class CheckoutBody(QuoteBody):
    email: Email
    name: Name | None = None
    reference: Short | None = None
    billing: BillingBody | None = _optional(None)
    utm_source: Tag = _optional(None)
    utm_campaign: Tag = _optional(None)
    method: Method = CARD
    success_url: str | None = None
    cancel_url: str | None = None
    use_credits: bool = _optional(False, description="Only if you know that the address is theirs.")
    accepted_pages: list[Short] = _optional(
        [], max_length=50, description="The slugs of the pages that they accepted in your app."
    )
    download_consent: bool = _optional(
        False, description="In your app they asked for delivery at once, and gave up withdrawal."
    )

    def cart(self) -> Cart:
        return replace(super().cart(), credits_of=self.email if self.use_credits else None)


class PageBody(Body):
    method: Method | None = None


class RefundBody(Body):
    # An empty list is refused, so that a caller's slip cannot refund everything.
    passes: list[Short] | None = Field(None, min_length=1, max_length=MOST_SEATS)
    products: list[Short] | None = Field(None, min_length=1, max_length=MOST_ITEMS)

    def line_ids(self, order: Order) -> list[int] | None:
        if self.passes is None and self.products is None:
            return None
        by_pass = {line.pass_code: line.id for line in order.lines if line.pass_code}
        by_product = defaultdict(list)
        for line in (line for line in order.lines if not (line.seats or line.is_add_on)):
            by_product[line.product.slug].append(line.id)
        try:
            seats = [by_pass[clean_code(code)] for code in self.passes or ()]
            return seats + [each for slug in self.products or () for each in dict(by_product)[slug]]
        except KeyError as error:
            raise Invalid(f"This order has no pass or digital product {error}.") from None


class CodeBody(Body):
    percent: int | None = None
    amount: int | None = Field(None, le=LARGEST_AMOUNT)
    currency: Short | None = None
    code: Short | None = None
    email: Email | None = None
    uses: int | None = Field(1, ge=1, le=MOST_USES, description="Null for no limit.")
    per_customer: int | None = Field(None, ge=1, le=MOST_USES)
    products: list[Short] | None = Field(None, min_length=1, max_length=1000)
    starts_at: Moment | None = None
    expires_at: Moment | None = None


class LicenceBody(Body):
    key: Short
    product: Short
    device: Name | None = Field(None, description="If given, it must have been activated.")


class DeviceBody(LicenceBody):
    device: Name = Field(min_length=1)


class CheckInBody(Body):
    date: Short
    pass_code: str = Field(alias="pass", max_length=2000)
    at: AwareDatetime | None = Field(None, description="For a scan that was made earlier.")


class Query(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)


class PricesQuery(Query):
    country: Short = ""


class PersonQuery(Query):
    reference: Short = ""
    email: Annotated[Short, AfterValidator(normalised)] = ""

    def require_one(self) -> None:
        if bool(self.reference) == bool(self.email):
            raise Invalid("Give either a reference or an email.")


class CustomerQuery(Query):
    email: Annotated[Short, AfterValidator(normalised)]


class OrdersQuery(PersonQuery):
    status: OrderState | None = None
    after: Short = ""
    limit: int = Field(50, ge=1, le=100)


class WaitlistBody(Body):
    email: Email
    seats: int = Field(1, ge=1, le=MOST_SEATS)
    name: Name | None = None
    country: Short | None = None


class CancelDateBody(Body):
    credit: bool = False
    note: str = Field("", max_length=2000)
