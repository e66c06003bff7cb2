"""What the home page lists, and under which headings."""

from dataclasses import dataclass
from math import ceil

from rules.arrangement import by_group
from rules.catalogue import Catalogue
from rules.language import gettext
from rules.products import Product
from services.catalogue import catalogue, dates
from services.catalogue.dates import Availability

_PRODUCTS_TO_A_PAGE, _NEXT_CLASSES = 24, 5


@dataclass(frozen=True)
class Shelves:
    by_heading: dict[str, list[Product]]
    # The soonest of the whole shop, on the first page only. A course is its first date.
    next_classes: list[Availability]
    next_of: dict[str, Availability]  # by the slug of its class
    page_number: int
    last_page: int

    @property
    def listed(self) -> list[str]:
        """The slugs of the products on its shelves."""
        return [product.slug for shelf in self.by_heading.values() for product in shelf]

    @property
    def soon(self) -> list[str]:
        """The slugs of its next classes, whose cards may be on a later page."""
        return sorted({date.product for date in self.next_classes})


def read(shop: Catalogue, page_number: int) -> Shelves:
    """It takes one statement at most, which also checks the catalogue's edition."""
    in_order = _in_order(shop.on_sale)
    last = max(1, ceil(len(in_order) / _PRODUCTS_TO_A_PAGE))
    number = min(max(1, page_number), last)
    by_heading: dict[str, list[Product]] = {}
    shown = in_order[(number - 1) * _PRODUCTS_TO_A_PAGE : number * _PRODUCTS_TO_A_PAGE]
    for heading, product in shown:
        by_heading.setdefault(heading, []).append(product)

    classes = [product.slug for _, product in shown if product.kind.has_dates]
    upcoming, edition = dates.next_of(shop, classes, _NEXT_CLASSES)
    catalogue.take_as_checked(edition)
    next_of = {date.product: date for date in reversed(upcoming)}
    bookable = [date for date in upcoming if not date.is_course or date is next_of[date.product]]
    next_classes = bookable[:_NEXT_CLASSES] if number == 1 else []
    return Shelves(by_heading, next_classes, next_of, number, last)


def _in_order(products: list[Product]) -> list[tuple[str, Product]]:
    """Each with its heading. Those that the owner put in no group get one for their kind."""
    classes, memberships = gettext("Classes"), gettext("Memberships")
    others = gettext("Yours straight away")
    by_heading: dict[str, list[Product]] = {}
    for group, members in by_group(products).items():
        for each in members:
            usual = classes if each.kind.has_dates else memberships if each.interval else others
            by_heading.setdefault(group or usual, []).append(each)
    return [(heading, each) for heading, shelf in by_heading.items() for each in shelf]
