"""What the emails about an order have in common."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from models import Line, Order
from rules.language import gettext, ngettext
from services.catalogue import catalogue
from services.context import absolute_url
from services.mail.post import Letter, Note
from services.orders import orders

_LONGEST_NAME = 50  # in a subject
_LINK_TO_OUR_OWN_PAGE = re.compile(r"(?<=\]\()/(?!/)")


def about_order(
    order: Order,
    news: str,
    paragraphs: Sequence[str],
    link: tuple[str, str] | None = None,
    naming: Sequence[Line] = (),
    **more: Any,
) -> Letter:
    """Its subject names what was bought: the whole order, or only the lines in `naming`."""
    chosen = [line for line in naming if line.parent not in naming] or order.main_lines
    # Translators: an email's subject. %(news)s is such as "Your order is confirmed".
    subject = gettext(
        "%(news)s: %(bought)s (order %(order)s)",
        news=news,
        bought=_in_brief(chosen),
        order=order.public_id,
    )
    heading = news, gettext("Order %(order)s", order=order.public_id)
    return Letter(order.email, subject, paragraphs, link or link_to(order), heading=heading, **more)


def link_to(order: Order) -> tuple[str, str]:
    return gettext("View your order"), orders.url_of(order)


def what_to_bring(passes: Iterable[Line]) -> list[Note]:
    """Once for each class, however many seats or dates it has."""
    products = catalogue.current().products
    return [
        Note(
            gettext("What to bring to %(name)s", name=product.name),
            _LINK_TO_OUR_OWN_PAGE.sub(absolute_url("/"), product.what_to_bring),
        )
        for slug in dict.fromkeys(line.product.slug for line in passes)
        if (product := products[slug]).what_to_bring
    ]


def _in_brief(lines: Iterable[Line]) -> str:
    shop = catalogue.current()
    name, *others = dict.fromkeys(
        line.variant_name(shop) if line.is_add_on else shop.name_of(line.product) for line in lines
    )
    if len(name) > _LONGEST_NAME:
        start = name[:_LONGEST_NAME]
        name = f"{start.rpartition(' ')[0] or start[:-1]}…"
    if not others:
        return name
    # Translators: a product's name, and how many other products the order has.
    return ngettext(
        "%(name)s and %(num)d more", "%(name)s and %(num)d more", len(others), name=name
    )


def no_longer_valid(ended: list[Line]) -> list[str]:
    return ["\n".join([gettext("No longer valid:"), *map(_told_apart, ended)])] if ended else []


def _told_apart(line: Line) -> str:
    """A party's seats share a title, and the buyer must know whose pass has ended."""
    # Translators: a pass is a ticket for a class.
    code = line.pass_code and gettext("pass %(code)s", code=line.pass_code)
    whose, title = ", ".join(filter(None, [line.attendee, code])), line.title(catalogue.current())
    return f"{title} ({whose})" if whose else title
