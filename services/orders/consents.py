"""Ask for a buyer's consent, keep it with their order, and tell them of it afterwards."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from gateways import clock
from models import AcceptedText, Order
from models.database import db, upsert
from models.states import OrderState
from rules import consent
from rules.consent import DOWNLOAD, Consent
from rules.errors import Invalid
from rules.language import gettext, speaking, spoken
from services.catalogue import catalogue
from services.locks import lock
from services.orders import orders

# By subject, the digest of the wording that was ticked.
Ticks = Mapping[str, str]


@dataclass(frozen=True)
class Box:
    """A box that a buyer has to tick."""

    asked: Consent
    given: Consent | None
    has_changed: bool  # since they ticked it

    @property
    def problem(self) -> str:
        if self.given:
            return ""
        if not self.asked.is_of_a_page:
            return gettext("Please tick the box about delivery at once first.")
        if self.has_changed:
            return gettext(
                "“%(title)s” has changed since you ticked it. Please read it, and tick it again.",
                title=self.asked.title,
            )
        return gettext("Please accept “%(title)s” first.", title=self.asked.title)


@dataclass(frozen=True)
class Confirmed:
    sentence: str
    url: str | None  # of the page as it was accepted. None if `sentence` quotes it.
    label: str


def boxes(products: Iterable[str], countries: Iterable[str | None], ticks: Ticks) -> list[Box]:
    shop = catalogue.current()
    return [_box(each, ticks.get(each)) for each in consent.subjects(shop, products, countries)]


def boxes_left(order: Order, countries: Iterable[str | None], ticks: Ticks) -> list[Box]:
    """The boxes that a placed order still needs. What it has accepted is not asked again."""
    if order.membership_id:  # it is a renewal: a first order has no membership until it is paid
        return []
    known = (*countries, order.country, order.refused_card_country, *order.card_countries[:1])
    asked = boxes((line.product.slug for line in order.main_lines), known, ticks)
    had = {each.subject for each in order.consents}
    return [box for box in asked if box.asked.subject not in had]


def given_in(ticked: Iterable[Box]) -> list[Consent]:
    return [box.given for box in ticked if box.given]


def given_in_app(pages: Iterable[str], *, download: bool) -> list[Consent]:
    """The consents that the seller's app says it collected, with our texts as they are now."""
    shop = catalogue.current()
    subjects = list(dict.fromkeys(pages))
    for slug in subjects:
        if not (slug in shop.pages and shop.pages[slug].published):
            raise Invalid(f"`accepted_pages` names {slug}, which is not a published page.")
    if download:
        subjects.append(DOWNLOAD)
    return [consent.wording(shop, each).given(clock.now(), by_app=True) for each in subjects]


def add(order: Order, given: Sequence[Consent]) -> None:
    if given:
        with lock(order):
            had = {each.subject for each in order.consents}
            if order.state is OrderState.PENDING:
                new = [each for each in given if each.subject not in had]
                keep_texts(new)
                order.consents = [*order.consents, *new]


def keep_texts(given: Iterable[Consent]) -> None:
    """Store each accepted text once. Needs a transaction, before any date is locked.

    Two buyers who store the same new text wait for each other, which could deadlock with a date's
    lock. A consent that was copied from another order has no body, and is stored already.
    """
    texts = {it.digest: {"digest": it.digest, "title": it.title, "body": it.body} for it in given}
    if rows := [texts[digest] for digest in sorted(texts) if texts[digest]["body"]]:
        new = upsert(AcceptedText.__table__).values(rows)
        db.session.connection().execute(new.on_conflict_do_nothing(index_elements=["digest"]))


def body_of(given: Consent) -> str:
    if not given.is_of_a_page:
        return ""
    return db.session.scalars(sa.select(AcceptedText.body).filter_by(digest=given.digest)).one()


def confirmed(order: Order) -> list[Confirmed]:
    """What the order's page and its confirmation say that the buyer accepted."""
    return [_confirmed(order, each) for each in order.consents]


def _confirmed(order: Order, given: Consent) -> Confirmed:
    day = catalogue.current().day(given.at or order.created_at)
    if not given.is_of_a_page:
        said = gettext("You agreed to this on %(day)s: “%(text)s”", day=day, text=given.title)
        return Confirmed(said, None, "")
    return Confirmed(
        gettext("You accepted “%(title)s” on %(day)s.", title=given.title, day=day),
        f"{orders.url_of(order)}/accepted/{given.subject}",
        gettext("Read “%(title)s” as you accepted it", title=given.title),
    )


def _box(subject: str, digest: str | None) -> Box:
    """A tick counts if it is for the present text in any of the shop's languages.

    The consent records the language in which it was ticked.
    """
    shop = catalogue.current()
    codes = dict.fromkeys([spoken(), *shop.offered_languages]) if digest else ()
    ticked = next((it for code in codes if (it := _worded(subject, code)).digest == digest), None)
    given = ticked.given(clock.now()) if ticked else None
    return Box(consent.wording(shop, subject), given, has_changed=bool(digest and not given))


def _worded(subject: str, code: str | None) -> Consent:
    with speaking(code):
        return consent.wording(catalogue.current(), subject)
