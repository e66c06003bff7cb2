"""News for the owners of a product, such as that it has a new version.

Its emails are queued a batch at a time, so that no sale and no reminder waits behind thousands.
"""

import hashlib
from datetime import timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from gateways import clock
from models import Customer, Job, Line, News, Order, ProductRow, SentMail, StaffMember, VariantRow
from models.database import db, lock_name, transaction
from models.jobs import JobKind
from models.lines import LINE_IS_VALID
from models.orders import is_current_at
from models.states import JobState
from rules.actors import Actor
from rules.errors import Invalid, NotFound
from rules.language import gettext
from rules.products import Product
from rules.text import folded
from services import jobs, timeline, tokens
from services.catalogue import catalogue
from services.context import absolute_url
from services.customers import consent, customers
from services.customers.consent import IS_UNSUBSCRIBED
from services.live_mode import counts_as_real

_BATCH = 200
_SALES_FOR_A_GLANCE = 1000
_MOST_WAITING = 2000  # as when the mail server is down
_NO_COPY_WITHIN = timedelta(days=1)
_IS_WAITING = sa.and_(Job.state == JobState.WAITING, Job.kind == JobKind.MAIL_NEWS)


class Audience(NamedTuple):
    readers: int
    unsubscribed: int
    there_may_be_more: bool


def owners(product: ProductRow) -> sa.Subquery:
    """The `customer_id`, `order_id` and `membership_id` of each order that gives it now."""
    has_it = Order.lines.any(sa.and_(Line.product_id == product.id, LINE_IS_VALID))
    bought = sa.select(Order.customer_id, Order.id.label("order_id"), Order.membership_id)
    return bought.where(has_it, counts_as_real(), is_current_at(clock.now())).subquery()


def products() -> list[Product]:
    """The products that can have news: those that a buyer keeps, on sale or not."""
    kept = (each for each in catalogue.current().products.values() if not each.kind.is_used_up)
    return sorted(kept, key=lambda product: folded(product.name))


def product(slug: str) -> ProductRow:
    found = db.session.scalar(sa.select(ProductRow).filter_by(slug=slug))
    if found is None or found.kind.is_used_up:
        raise NotFound("There is no such product with owners to write to.")
    return found


def audience(about: ProductRow, *, exactly: bool) -> Audience:
    """Unless it is to be exact, the count stops after `_SALES_FOR_A_GLANCE`."""
    variants = sa.select(VariantRow.id).filter_by(product_id=about.id)
    # The same people as `owners`, but found from the product, so that other sales are not read.
    sales = (
        sa.select(Order.customer_id)
        .join_from(Line, Line.order)
        .where(Line.variant_id.in_(db.session.scalars(variants).all()), LINE_IS_VALID)
        .where(counts_as_real(), is_current_at(clock.now()))
        .limit(None if exactly else _SALES_FOR_A_GLANCE)
        .subquery()
    )
    # Looked up for each sale, since to join them PostgreSQL would read every customer.
    unwilling = sa.select(Customer.id).where(Customer.id == sales.c.customer_id, IS_UNSUBSCRIBED)
    counts = sa.select(
        sa.func.count(),
        sa.func.count(sales.c.customer_id.distinct()),
        sa.func.count(unwilling.scalar_subquery().distinct()),
    )
    read, everyone, unsubscribed = db.session.execute(counts).one()
    is_cut_short = not exactly and read == _SALES_FOR_A_GLANCE
    return Audience(everyone - unsubscribed, unsubscribed, is_cut_short)


def draft_for(about: ProductRow) -> News | None:
    return db.session.scalar(sa.select(News).filter_by(product_id=about.id, sent_at=None))


def send_test(about: ProductRow, subject: str, message: str, member: StaffMember) -> bool:
    """Email it to this member of staff, and save it as the draft.

    False if the same test has been queued within this minute.
    """
    details = {"product": about.name, "subject": subject, "message": message}
    occasion = f"{jobs.this_minute()}:{hashlib.sha256(repr(details).encode()).hexdigest()[:16]}"
    with transaction():
        _save(about, subject, message, member.actor)
        return jobs.enqueue(JobKind.MAIL_NEWS_TEST, member.id, occasion=occasion, details=details)


def refuse_copy(about: ProductRow, subject: str, message: str) -> None:
    """Refuse a message that has just been sent, as from a second tab or by a colleague."""
    alike = sa.select(News.sent_at).filter_by(product_id=about.id, subject=subject, message=message)
    if at := db.session.scalar(alike.where(News.sent_at > clock.now() - _NO_COPY_WITHIN)):
        when = catalogue.current().briefly(at)
        raise Invalid(f"That very message was sent on {when}, so it is not sent again.")


def send(about: ProductRow, subject: str, message: str, actor: Actor) -> None:
    with transaction():
        news = _save(about, subject, message, actor)
        refuse_copy(about, subject, message)
        news.last_order_id = db.session.scalar(sa.select(sa.func.max(Order.id))) or 0
        news.sent_at, news.queued_up_to = clock.now(), 0
        _queue_batch(news)
        timeline.note(actor, f"Wrote to the owners of {about.name}: {subject}")


def still_going() -> set[int]:
    """The ids of the news that some owners have yet to be sent."""
    is_waiting = sa.exists().where(_IS_WAITING, Job.subject_id == News.id)
    has_more = sa.or_(News.queued_up_to.is_not(None), is_waiting)
    return set(db.session.scalars(sa.select(News.id).where(News.stopped_at.is_(None), has_more)))


def stop(news_id: int, actor: Actor) -> None:
    with transaction():
        news = db.session.scalar(sa.select(News).filter_by(id=news_id).with_for_update(of=News))
        if news is None or news.id not in still_going():
            raise Invalid("That message is no longer being sent, so there is nothing to stop.")
        waiting = sa.select(sa.func.count()).where(_IS_WAITING, Job.subject_id == news.id)
        news.queued -= db.session.scalars(waiting).one()
        news.stopped_at, news.queued_up_to = clock.now(), None
        timeline.note(actor, f"Stopped writing to the owners of {news.product.name}")


def queue_more() -> None:
    unfinished = sa.select(News).where(News.queued_up_to.is_not(None)).order_by(News.id).limit(1)
    if db.session.scalar(unfinished) is None or jobs.any_due([JobKind.MAIL_NEWS]):
        return
    if db.session.scalars(sa.select(sa.func.count()).where(_IS_WAITING)).one() < _MOST_WAITING:
        with transaction():
            if news := db.session.scalar(unfinished.with_for_update(of=News)):
                _queue_batch(news)


def order_to_write_to(news: News, customer_id: int) -> Order | None:
    """The order by which this customer owns the product.

    None if they have since unsubscribed or lost it, or have had this news under a merged record.
    """
    if news.stopped_at or (customer := customers.find(customer_id)) is None:
        return None
    has_had_it = sa.exists().where(
        SentMail.email == Customer.email,
        SentMail.kind == JobKind.MAIL_NEWS,
        SentMail.subject_id == news.id,
    )
    theirs = _readers(news, Customer.id == customer.id, ~has_had_it)
    found = db.session.execute(theirs).first()
    return db.session.get(Order, found.order_id) if found else None


def unsubscribe_url(customer_id: int | None) -> str:
    """A test email has no customer, and its link unsubscribes nobody."""
    return absolute_url(f"/offers/stop/news/{tokens.make('news', str(customer_id or 0), None)}")


def unsubscribe(token: str) -> None:
    with transaction():
        if (customer := customers.find(int(tokens.read("news", token) or 0), lock=True)) is None:
            raise NotFound(gettext("This link is from a test, or we no longer have that address."))
        consent.unsubscribe(customers.emails_of(customer))


def _save(about: ProductRow, subject: str, message: str, actor: Actor) -> News:
    lock_name(f"news of {about.id}")
    news = draft_for(about) or News(product=about)
    news.subject, news.message, news.by = subject, message, actor.name
    db.session.add(news)
    db.session.flush()
    return news


def _readers(news: News, *which: sa.ColumnElement[bool]) -> sa.Select[Any, Any]:
    """Each customer who should get the news, with their latest order for the product."""
    owned = owners(news.product)
    # A member's renewal may come while a long list is going out.
    joined_before = sa.exists().where(
        Order.membership_id == owned.c.membership_id, Order.id <= news.last_order_id
    )
    had_it = sa.or_(owned.c.order_id <= news.last_order_id, joined_before)
    return (
        sa.select(Customer.id, sa.func.max(owned.c.order_id).label("order_id"))
        .join(owned, owned.c.customer_id == Customer.id)
        .where(had_it, ~IS_UNSUBSCRIBED, *which)
        .group_by(Customer.id)
        .order_by(Customer.id)
    )


def _queue_batch(news: News) -> None:
    """`queued_up_to` moves on in the same transaction, so nobody is queued twice."""
    following = _readers(news, Customer.id > (news.queued_up_to or 0)).limit(_BATCH)
    ids = db.session.scalars(following).all()
    for customer_id in ids:
        details = {"customer": customer_id}
        jobs.enqueue(JobKind.MAIL_NEWS, news.id, occasion=str(customer_id), details=details)
    news.queued += len(ids)
    news.queued_up_to = ids[-1] if len(ids) == _BATCH else None
