"""Lock a membership, change its state, record each change, and queue the member's emails.

A change makes the membership's next step due at once. That step, in `services.memberships`, does
whatever follows at Stripe or in other orders.
"""

import secrets
from collections.abc import Sequence
from enum import StrEnum
from typing import NewType

import sqlalchemy as sa

from gateways import clock
from models import Membership, MembershipChange, Order
from models.database import db, rows_changed, transaction
from models.jobs import JobKind
from models.states import SOLD, MembershipState, advance
from rules.actors import Actor
from rules.errors import AlreadyMember
from rules.language import gettext, speaking
from rules.plans import SavedCard
from services import jobs, timeline
from services.catalogue import catalogue
from services.context import absolute_url, settings
from services.grants.public_membership import PublicMembership
from services.live_mode import counts_as_real

# Only `lock` makes one. It is good until its transaction ends.
LockedMembership = NewType("LockedMembership", Membership)

CANCELLED_WHILE_PAUSED = "cancelled while paused"  # in `told`, until it is resumed


class MemberNews(StrEnum):
    """What an email to a member is about."""

    CANCELLED = "cancelled"
    ENDED = "ended"
    PAUSED = "paused"
    RESUMED = "resumed"
    NEW_PLAN = "new_plan"
    NEW_PRICE = "new_price"
    NEW_CARD = "new_card"
    CARD_REFUSED = "card_refused"
    RENEWS_SOON = "renews_soon"
    LINK = "link"
    PAST_DUE = "past_due"
    LAST_CALL = "last_call"


def lock(membership_id: int) -> LockedMembership:
    """Needs a transaction. Any order, dates and balances must be locked first."""
    db.session.flush()
    query = sa.select(Membership).filter_by(id=membership_id).with_for_update(key_share=True)
    return LockedMembership(
        db.session.scalars(query.execution_options(populate_existing=True)).one()
    )


def of_customer(email: str) -> Sequence[Membership]:
    """All of a customer's memberships, newest first, including those that have ended."""
    query = sa.select(Membership).filter_by(email=email).where(counts_as_real(Membership.live))
    return db.session.scalars(query.order_by(Membership.id.desc())).all() if email else []


def held_by(email: str) -> list[Membership]:
    """A customer's memberships that have not ended."""
    now = clock.now()
    return [it for it in of_customer(email) if it.status_at(now) is not MembershipState.ENDED]


def require_no_duplicate(membership: Membership, email: str) -> None:
    """Refuse to let it go on under an address that already pays for the same product."""
    for other in (it for it in held_by(email) if it is not membership and it.will_continue):
        if other.is_of(membership.product) or other.is_of(membership.coming_plan.product):
            name = catalogue.current().products[other.coming_plan.product].name
            raise AlreadyMember(
                gettext(
                    "%(email)s would pay for %(name)s twice. Cancel one of those first.",
                    email=email,
                    name=name,
                )
            )


def orders_of(membership: Membership) -> sa.Select[Order]:
    return sa.select(Order).where(Order.membership_id == membership.id)


def newest_order(membership: Membership) -> Order | None:
    """Its latest sold order under the member's present address, whose link they may be given."""
    theirs = orders_of(membership).where(Order.state.in_(SOLD), Order.email == membership.email)
    return db.session.scalar(theirs.order_by(Order.id.desc()).limit(1))


def language_of(membership: Membership) -> str | None:
    """The language of the latest of its orders that has one."""
    known = (
        orders_of(membership).with_only_columns(Order.language).where(Order.language.is_not(None))
    )
    return db.session.scalar(known.order_by(Order.id.desc()).limit(1))


def url_of(membership: Membership) -> str:
    """Its member's page."""
    order = newest_order(membership)
    return absolute_url(f"/orders/{order.token}/membership" if order else "/account")


def record(
    membership: LockedMembership, what: str, actor: Actor, paid: Order | None = None
) -> None:
    """Add to its history, make its next step due, and tell the seller's app."""
    now = membership.next_step_at = clock.now()
    change = MembershipChange(
        membership_id=membership.id,
        at=now,
        state=membership.state,
        who=actor.name,
        what=what,
        order_id=paid.id if paid else None,
    )
    db.session.add(change)
    db.session.flush()
    if actor.acts_for_the_shop:
        timeline.note(actor, f"Membership {membership.public_id}: {what}")
    if settings().app_webhook_url:
        data = PublicMembership.of(membership).model_dump(mode="json")
        event = {"type": "membership.changed", "timestamp": now.isoformat(), "data": data}
        # Each order's events are sent in sequence, so a membership's all use its first order.
        first = db.session.scalars(orders_of(membership).order_by(Order.id).limit(1)).one()
        jobs.enqueue(
            JobKind.APP_EVENT, first.id, first, occasion=f"change {change.id}", details=event
        )


def revise(membership: LockedMembership, what: str, actor: Actor) -> None:
    """Record a change to what is charged, and have Stripe keep a note of it."""
    # It follows the clock, because after a restore a counter would reuse a number.
    membership.revision = max(membership.revision + 1, int(clock.now().timestamp()))
    record(membership, what, actor)
    copy_to_stripe(membership)


def copy_to_stripe(membership: LockedMembership) -> None:
    if membership.stripe_customer:
        _queue(JobKind.COPY_TO_STRIPE, membership)


def tell(membership: LockedMembership, news: MemberNews, **details: object) -> None:
    """Queue an email to the member."""
    if membership.email:
        # A new price goes to many members at once, so it is sent as bulk mail.
        kind = JobKind.MAIL_NEW_PRICE if news is MemberNews.NEW_PRICE else JobKind.MAIL_MEMBERSHIP
        _queue(kind, membership, news=news, **details)


@speaking(None)
def stop(membership: LockedMembership, why: str, actor: Actor) -> None:
    """Cancel it: nothing more is charged, and it ends when the paid time does.

    `why` comes from `lazy_gettext`. It is stored in English, and translated for the email.
    """
    why = str(why)
    if membership.paid_until <= clock.now():
        end(membership, why, actor)
        return
    was_paused = membership.state is MembershipState.PAUSED
    if advance(membership, MembershipState.ENDING):
        if was_paused:
            membership.told = [CANCELLED_WHILE_PAUSED]
        membership.renews_at, membership.resumes_at = membership.paid_until, None
        revise(membership, why, actor)
        tell(membership, MemberNews.CANCELLED, why=why)


@speaking(None)
def end(membership: LockedMembership, why: str, actor: Actor, **details: object) -> None:
    why, ended_at = str(why), clock.now()
    if membership.state is MembershipState.ENDING:
        ended_at = min(ended_at, membership.paid_until)
    if advance(membership, MembershipState.ENDED, ended_at=ended_at):
        membership.chosen_plan = membership.announced_plan = membership.announced_from = None
        membership.plan_starts_at = None
        membership.grace_until = membership.resumes_at = None
        set_card(membership, None)
        revise(membership, why, actor)
        review_seats(membership)
        tell(membership, MemberNews.ENDED, why=why, **details)


def set_card(membership: LockedMembership, card: SavedCard | None) -> None:
    """Replace its saved card, and have the old one detached at Stripe."""
    if (old := membership.card) and old != card:
        forget_card(old)
    membership.card = card


def wake_for_card_page(session_id: str) -> None:
    theirs = sa.update(Membership).filter_by(card_session=session_id)
    with transaction():
        rows_changed(theirs.values(next_step_at=clock.now()))


def forget_card(card: SavedCard) -> None:
    """Queue a card to be detached at Stripe. Needs a transaction."""
    jobs.enqueue(JobKind.FORGET_CARD, 0, occasion=card.id, details={"card": card.id})


def review_seats(membership: LockedMembership) -> None:
    """Queue the release of any booked seats that it no longer pays for."""
    _queue(JobKind.RELEASE_MEMBER_SEATS, membership)


def _queue(kind: JobKind, membership: LockedMembership, **details: object) -> None:
    """The occasion is random, since the caller's lock already keeps the job from being repeated."""
    order = newest_order(membership)  # staff see a failed job on this order's page
    jobs.enqueue(kind, membership.id, order, occasion=secrets.token_hex(8), details=details)
