"""Change a member's saved card. A new card must pass the card check before it is kept."""

import secrets

import sqlalchemy as sa

from models import Job, Membership
from models.database import db, transaction
from rules import member_requests
from rules.actors import BUYER
from rules.card_check import which_cards
from rules.checkout_request import locale_for
from rules.countries import in_sentence, known_country
from rules.errors import OrderClosed
from rules.language import gettext, speaking, spoken
from rules.plans import SavedCard, some_card_can_renew
from rules.stripe_facts import CardPage
from services.catalogue import catalogue
from services.context import settings, stripe
from services.grants import member_terms, membership_state
from services.grants.membership_state import MemberNews


def can_be_changed(membership: Membership) -> bool:
    plan = membership.coming_plan
    has_a_use = bool(plan.amount) and some_card_can_renew(plan.required_countries)
    return has_a_use and not membership.ended_at


def open_page(membership: Membership, back: str) -> str:
    """The URL of Stripe's page for saving a card. A page that is still open is reused."""
    if still_open := read_page(membership):
        return still_open
    if not can_be_changed(membership):
        raise OrderClosed(gettext("This membership has no use for a saved card."))
    plan = membership.coming_plan
    price = member_terms.price_of(plan)
    # Translators: the price is such as "£20 a month".
    notice = gettext("This card is saved, and charged %(price)s until you cancel.", price=price)
    if plan.required_countries:
        needed = which_cards(plan.region, plan.card_countries)
        # Translators: the cards are such as "a card issued in India".
        notice += " " + gettext("That price needs %(cards)s.", cards=needed)
    customer = membership.stripe_customer
    body = member_requests.card_page_body(
        catalogue.current().shop_id,
        # It may have been deleted at Stripe, or made in test mode.
        customer if customer and stripe().read_copy(customer) else None,
        membership.email,
        notice,
        back,
        for_tax=settings().stripe_tax,
        locale=locale_for(catalogue.current(), spoken()),
    )
    page = stripe().create_session(body, f"holdfirst-card-{secrets.token_hex(12)}")
    with transaction():
        locked = membership_state.lock(membership.id)
        if is_first := not locked.card_session:
            locked.card_session, locked.card_problem = page.session_id, None
    return page.url if is_first else open_page(membership, back)  # or reuse the other tap's


def read_page(membership: Membership) -> str | None:
    """Keep or refuse the card from a finished page. Returns the URL if the page is still open."""
    if not (session := membership.card_session):
        return None
    if not (page := stripe().read_card_page(session)).open_at:
        _keep_or_refuse_card(membership, session, page)
    return page.open_at


def _keep_or_refuse_card(membership: Membership, session: str, page: CardPage) -> None:
    """The member's return, the webhook and the next renewal may all get here. The first decides."""
    with transaction():
        locked = membership_state.lock(membership.id)
        if locked.card_session != session:
            return
        locked.card_session = None
        if page.card is None:
            return
        # The member reads this later, so it is in their language whoever gets here first.
        with speaking(catalogue.current().offered(membership_state.language_of(locked))):
            problem = _problem_with(page.card, locked)
        if problem:
            locked.card_problem = problem
            membership_state.forget_card(page.card)
            membership_state.record(locked, "A new card was refused.", BUYER)
            membership_state.tell(locked, MemberNews.CARD_REFUSED)
        else:
            locked.stripe_customer = page.customer
            membership_state.set_card(locked, page.card)
            membership_state.record(locked, "Saved a new card.", BUYER)
            membership_state.tell(locked, MemberNews.NEW_CARD)


def _problem_with(card: SavedCard, membership: Membership) -> str | None:
    plan = membership.coming_plan
    country = known_country(card.country)
    if membership.ended_at:
        return gettext("The new card was not kept, since the membership has ended.")
    if not plan.takes(card):
        needed = which_cards(plan.region, plan.card_countries)
        if not country:
            return gettext(
                "The new card was not kept. It is from no country we can tell, and your price "
                "needs %(cards)s.",
                cards=needed,
            )
        return gettext(
            "The new card was not kept. It was issued in %(country)s, and your price needs "
            "%(cards)s.",
            country=in_sentence(country),
            cards=needed,
        )
    if country and not card.can_renew:
        return gettext(
            "The new card was not kept. It was issued in %(country)s, so it can pay only by "
            "a link.",
            country=in_sentence(country),
        )
    return None


def forget(job: Job) -> None:
    """The job that detaches a card at Stripe, unless a membership is using it."""
    card = job.details["card"]
    in_use = sa.type_coerce(Membership.card, sa.JSON)["id"].as_string() == card
    if not db.session.scalar(sa.select(sa.exists().where(in_use))):
        stripe().detach_card(card)
