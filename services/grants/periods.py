"""A period of a membership. Paying for the first one makes the membership."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import sqlalchemy as sa

from gateways import clock
from models import Dispute, Grant, Line, Membership, Order, Payment
from models.database import db, lock_name
from models.lines import LINE_IS_VALID
from models.orders import Channel, is_current_at
from models.states import MembershipState, OrderState, advance
from rules import periods
from rules.actors import BUYER, WORKER, Actor, staff_actor
from rules.codes import random_code
from rules.errors import AlreadyMember, Invalid
from rules.language import gettext, lazy_gettext
from rules.money import show
from rules.plans import Plan
from rules.products import Kind
from rules.stripe_facts import DisputeStatus
from rules.verdict import Reason
from services.catalogue import catalogue
from services.grants import member_terms, membership_state
from services.grants.base import GrantKind
from services.grants.membership_state import LockedMembership
from services.live_mode import counts_as_real
from services.locks import LockedOrder

_STOP_RENEWALS = (DisputeStatus.INQUIRY, DisputeStatus.OPEN, DisputeStatus.LOST)


class Periods(GrantKind):
    name = "membership"
    sold_as = (Kind.MEMBERSHIP,)

    def reserve(
        self, order: LockedOrder, lines: Sequence[Line], claims: Mapping[int, int] | None
    ) -> None:
        if not order.email:
            raise Invalid(gettext("A membership needs an email address."))
        if not order.membership_id and _has_it_already(order, lines[0]):
            raise AlreadyMember(
                gettext(
                    "That address has the membership %(name)s already. If it was cancelled, it can "
                    "be resumed, and nothing is charged before it would have ended.",
                    name=catalogue.current().name_of(lines[0].product),
                )
            )

    def release(self, order: LockedOrder, lines: Sequence[Line]) -> None:
        if order.membership_id:
            membership_state.lock(order.membership_id).next_step_at = clock.now()

    def secure(self, order: LockedOrder, lines: Sequence[Line]) -> Reason | None:
        if not order.membership_id:
            return Reason.ALREADY_MEMBER if _has_it_already(order, lines[0]) else None
        membership = membership_state.lock(order.membership_id)
        return None if is_next_renewal(membership, order) else Reason.MEMBERSHIP_CHANGED

    def grant(self, order: LockedOrder, lines: Sequence[Line]) -> None:
        """Start or extend the membership, and save the card for its renewals."""
        is_new, shop = not order.membership_id, catalogue.current()
        membership = membership_state.lock(order.membership_id or _join(order, lines[0]))
        assert order.period
        [grant] = self.add(lines)
        grant.valid_from, grant.valid_until = order.period
        _switch_to_paid_plan(membership, order.period.start)
        membership.paid_until = membership.renews_at = order.period.end
        membership.grace_until, membership.card_problem, membership.told = None, None, []
        advance(membership, MembershipState.ACTIVE)
        _save_card_of(membership, order.stripe_tender)
        paid = f"{show(order.total, order.currency)}, until {shop.day(order.period.end)}."
        what = f"{'Joined' if is_new else 'Renewed'} for {paid}"
        membership_state.record(membership, what, _payer_of(order), order)

    def revoke(self, order: LockedOrder, grants: Sequence[Grant]) -> None:
        """Refunding the last paid period cancels the membership. An earlier one does not."""
        super().revoke(order, grants)
        assert order.membership_id
        assert order.period
        membership = membership_state.lock(order.membership_id)
        if membership.paid_until != order.period.end:
            membership_state.review_seats(membership)
            return
        others = sa.select(sa.func.max(Order.period_ends_at)).join(Order.lines)
        others = others.where(Order.membership_id == membership.id, Line.gives == self.name)
        last_valid_end = db.session.scalar(others.where(LINE_IS_VALID))
        until = last_valid_end or min(order.period.start, clock.now())
        membership.paid_until = membership.renews_at = until
        membership.next_step_at = clock.now()
        membership_state.stop(membership, lazy_gettext("Its last payment has gone back."), WORKER)

    def review_payment(self, order: LockedOrder, grant: Grant) -> None:
        assert order.membership_id
        stop_if_disputed(membership_state.lock(order.membership_id))

    def describe(self, grant: Grant) -> str | None:
        if not (grant.is_valid and (membership := grant.line.order.membership)):
            return None
        url = membership_state.url_of(membership)
        how = gettext("To change or cancel it:")
        return f"{member_terms.what_comes_next(membership)} {how}\n{url}"

    def faults(self) -> Mapping[str, sa.ColumnElement[bool]]:
        return {"has a period of no membership": Grant.line.has(Line.order.has(membership_id=None))}


def is_next_renewal(membership: Membership, order: Order) -> bool:
    """Whether this order is still for the membership's next period, plan and price."""
    plan, line = membership.coming_plan, order.lines[0]
    ordered = line.product.slug, line.variant_slug(catalogue.current()), order.total
    return (
        membership.is_renewing
        and order.period_starts_at == membership.renews_at
        and ordered == (plan.product, plan.variant, plan.amount)
        and (order.currency, order.card_countries) == (plan.currency, plan.card_countries)
    )


def is_disputed(membership: Membership) -> bool:
    disputes = sa.select(Dispute.id).join(Dispute.payment).join(Payment.order)
    theirs = Order.membership_id == membership.id, Dispute.status.in_(_STOP_RENEWALS)
    return bool(db.session.scalar(disputes.where(*theirs).limit(1)))


def stop_if_disputed(membership: LockedMembership) -> None:
    if membership.will_continue and is_disputed(membership):
        membership_state.stop(membership, lazy_gettext("A payment for it is disputed."), WORKER)


def _has_it_already(order: LockedOrder, line: Line) -> bool:
    """It locks the product and address first, so that two checkouts cannot both join."""
    lock_name(f"{line.product.slug} of {order.email}")
    is_paid_for = sa.and_(Order.state == OrderState.PAID, is_current_at(clock.now()))
    another = sa.exists().where(
        Order.email == order.email,
        sa.or_(Order.state == OrderState.SETTLING, is_paid_for),
        Order.id != order.id,
        Order.lines.any(product_id=line.product_id),
        counts_as_real(),
    )
    held = membership_state.held_by(order.email)
    return bool(db.session.scalar(sa.select(another))) or any(
        it.is_of(line.product.slug) for it in held
    )


def _join(order: LockedOrder, line: Line) -> int:
    """Create the membership that a first order has paid for, and return its id."""
    now, shop = clock.now(), catalogue.current()
    plan = Plan(
        product=line.product.slug,
        variant=line.variant_slug(shop),
        amount=line.terms["renews_for"],
        currency=order.currency,
        region=order.region,
        card_countries=order.card_countries,
        methods=order.methods,
        credits=member_terms.credits_in(line.terms),
        classes=line.terms["classes"],
        contains=[part.product.slug for part in order.lines if part.is_included],
        # Paying by hand skips the card check for that payment only, and not for renewals.
        check_waived_by=order.check_waived_by if order.stripe_tender else None,
    )
    order.membership = Membership(
        **vars(plan),
        public_id=f"M-{random_code(5, 5)}",
        state=MembershipState.ACTIVE,
        live=order.live,
        email=order.email,
        name=order.name,
        reference=order.reference,
        country=order.country,
        joined_at=now,
        billing_anchor=now,
        paid_until=now,
        renews_at=now,
        told=[],
    )
    first = periods.period_from(now, line.terms["months"], now, shop.timezone)
    order.period_starts_at, order.period_ends_at = first
    db.session.flush()
    return order.membership.id


def _payer_of(order: Order) -> Actor:
    if order.channel is Channel.STAFF or order.tender_by_hand:
        return staff_actor("staff")  # the order's timeline says who
    attempt = order.stripe_tender and order.stripe_tender.attempt
    return WORKER if order.is_renewal and not (attempt and attempt.session_id) else BUYER


def _switch_to_paid_plan(membership: LockedMembership, start: datetime) -> None:
    """Make a chosen or announced plan its own, now that a period from `start` is paid on it."""
    plan = membership.coming_plan
    if not (membership.chosen_plan or plan == membership.announced_plan):
        return
    if membership.chosen_plan and start > clock.now():
        membership.plan_starts_at = start
    for name, value in vars(plan).items():
        setattr(membership, name, value)
    membership.chosen_plan = membership.announced_plan = membership.announced_from = None
    membership_state.review_seats(membership)


def _save_card_of(membership: LockedMembership, tender: Payment | None) -> None:
    if not (tender and tender.stripe_customer):
        return
    if tender.stripe_customer != membership.stripe_customer:
        membership.stripe_customer = tender.stripe_customer
        membership_state.set_card(membership, None)  # that belongs to the old Stripe Customer
    if (card := tender.saved_card) and card.can_renew:
        membership_state.set_card(membership, card)
    elif card:
        membership_state.forget_card(card)


PERIODS = Periods()
