"""The shop, its regions, its products, and their variants and dates."""

from datetime import datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.base import Base, Money, Value
from rules.catalogue import Catalogue
from rules.clashes import Overlap
from rules.exchange import Rates
from rules.language import gettext
from rules.parity import Parity
from rules.products import Interval, Kind
from rules.questions import Question, QuestionEntry, questions_of
from rules.storefront import Brand, DownloadConsent, Page, Picture, Sample


class Shop(Base):
    __tablename__ = "shop"
    __table_args__ = (sa.CheckConstraint("id = 1", name="only_one"),)

    # Tells this shop's Stripe objects from those of others on the same account.
    public_id: Mapped[str]
    # Changes with any edit to the catalogue, so that each process knows its copy is stale.
    edition: Mapped[str]
    name: Mapped[str]
    currency: Mapped[str]
    timezone: Mapped[str]
    country: Mapped[str | None]
    seller: Mapped[str]
    cancel_hours: Mapped[int | None]
    cancel_gives: Mapped[str]
    tax_rate: Mapped[str | None]
    local_methods: Mapped[list[str]]
    brand: Mapped[Brand] = mapped_column(Value(Brand))
    pages: Mapped[list[Page]] = mapped_column(Value(list[Page]))
    download_consent: Mapped[DownloadConsent]
    language: Mapped[str]
    languages: Mapped[list[str]]
    # As owner_translations.py keeps them.
    translations: Mapped[dict[str, dict[str, dict[str, str]]]] = mapped_column(sa.JSON)
    allowed_overlaps: Mapped[list[Overlap]] = mapped_column(Value(list[Overlap]), default=list)
    parity: Mapped[Parity | None] = mapped_column(Value(Parity))
    price_levels: Mapped[str | None]  # as CSV, if the owner has loaded any
    # The European Central Bank's exchange rates, once any price has followed them.
    rates: Mapped[Rates | None] = mapped_column(Value(Rates))
    rates_due_at: Mapped[datetime | None]  # None while no price follows them
    rates_problem: Mapped[str | None]  # why the last fetch failed
    # The Stripe key and the mail account that an owner gave in the browser, encrypted.
    sealed_accounts: Mapped[str | None]
    # Not encrypted, so that a machine with the wrong key never takes a live shop for a test.
    has_live_key: Mapped[bool] = mapped_column(default=False, server_default=sa.false())
    # What the last trial sale from the dashboard found: each step's name, level and text.
    trial_findings: Mapped[list[list[str]] | None] = mapped_column(sa.JSON(none_as_null=True))


class RegionRow(Base):
    __tablename__ = "regions"

    slug: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    countries: Mapped[list[str]]
    currency: Mapped[str]
    # Decimals as text: SQLite would make floats of them.
    rate: Mapped[str]  # or "ecb"
    factor: Mapped[str]
    step: Mapped[int] = mapped_column(sa.BigInteger)
    can_be_chosen: Mapped[bool]
    round_to: Mapped[int] = mapped_column(sa.BigInteger)
    local_methods: Mapped[list[str]]


class ProductRow(Base):
    __tablename__ = "products"

    slug: Mapped[str] = mapped_column(unique=True)
    position: Mapped[int]
    kind: Mapped[Kind]
    name: Mapped[str]
    description: Mapped[str]
    regional: Mapped[bool]
    minutes: Mapped[int | None]
    on_sale: Mapped[bool]
    first_time_only: Mapped[bool]
    access_link: Mapped[str]
    delivered_elsewhere: Mapped[bool]
    group: Mapped[str]
    what_to_bring: Mapped[str]
    pictures: Mapped[tuple[Picture, ...]] = mapped_column(Value(tuple[Picture, ...]))
    sample: Mapped[Sample | None] = mapped_column(Value(Sample))
    image: Mapped[str | None]  # as format 1 stored it, until the worker has made it a picture
    venue: Mapped[str]
    teacher: Mapped[str]
    cutoff_minutes: Mapped[int]
    questions: Mapped[list[QuestionEntry]] = mapped_column(sa.JSON)
    waivers: Mapped[list[str]]
    classes: Mapped[list[str]]
    contains: Mapped[list[str]]
    interval: Mapped[Interval | None]
    tax_rate: Mapped[str | None]
    tax_code: Mapped[str]

    variants: Mapped[list["VariantRow"]] = relationship(order_by="VariantRow.id")

    @property
    def asked(self) -> list[Question]:
        return questions_of(self.questions)


class VariantRow(Base):
    __tablename__ = "variants"
    __table_args__ = (sa.UniqueConstraint("product_id", "slug"),)

    product_id: Mapped[int] = mapped_column(sa.ForeignKey("products.id"))
    slug: Mapped[str]
    price: Mapped[Money]
    fixed_prices: Mapped[dict[str, int]]
    name: Mapped[str]
    on_sale: Mapped[bool]
    on_sale_from: Mapped[datetime | None]
    on_sale_until: Mapped[datetime | None]
    limit: Mapped[int | None]
    credits: Mapped[int | None]
    valid_days: Mapped[int | None]
    activations: Mapped[int | None]
    is_add_on: Mapped[bool]
    required: Mapped[bool]


class ClassDate(Base):
    __tablename__ = "dates"
    __table_args__ = (
        sa.CheckConstraint("0 <= taken AND taken <= capacity", name="not_oversold"),
        sa.Index(None, "product_id", "starts_at"),
    )

    ref: Mapped[str] = mapped_column(unique=True)
    product_id: Mapped[int] = mapped_column(sa.ForeignKey("products.id"))
    starts_at: Mapped[datetime] = mapped_column(index=True)
    capacity: Mapped[int]
    # Held and confirmed seats. Only services.grants.seats changes it.
    taken: Mapped[int] = mapped_column(default=0)
    cancelled_at: Mapped[datetime | None]
    reminded_at: Mapped[datetime | None]
    revision: Mapped[int] = mapped_column(default=0)  # how often its time has changed
    # How often its venue, its teacher or anything else that a calendar shows has changed.
    place_changes: Mapped[int] = mapped_column(default=0)
    unlisted: Mapped[bool] = mapped_column(default=False)  # it can be reached only by its link
    # Each of these is empty if it is the same as the product's.
    venue: Mapped[str] = mapped_column(default="")
    teacher: Mapped[str] = mapped_column(default="")

    product: Mapped[ProductRow] = relationship(lazy="joined", innerjoin=True)

    @property
    def ends_at(self) -> datetime:
        return self.starts_at + timedelta(minutes=self.product.minutes or 0)

    @property
    def closes_at(self) -> datetime:
        """The booking cut-off."""
        return self.starts_at - timedelta(minutes=self.product.cutoff_minutes)

    @property
    def where(self) -> str:
        return self.venue or self.product.venue

    @property
    def who(self) -> str:
        return self.teacher or self.product.teacher

    @property
    def particulars(self) -> str:
        return particulars_of(self.where, self.who)

    def title(self, shop: Catalogue, name: str = "") -> str:
        """The title of a seat on this date, or of a course that starts on it."""
        name = name or shop.name_of(self.product)
        when = shop.when(self.starts_at)
        if self.product.kind.is_booked_whole:
            # Translators: a course, and the day and time that it starts.
            return gettext("%(name)s, from %(when)s", name=name, when=when)
        return f"{name}, {when}"

    def when_and_where(self, shop: Catalogue) -> str:
        return " · ".join(filter(None, [shop.when(self.starts_at), self.particulars]))

    def is_off(self, now: datetime) -> bool:
        return self.cancelled_at is not None or self.ends_at <= now


def particulars_of(venue: str, teacher: str) -> str:
    taught = teacher and gettext("with %(teacher)s", teacher=teacher)
    return ", ".join(filter(None, [venue, taught]))
