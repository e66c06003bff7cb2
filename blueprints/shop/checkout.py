"""Send a buyer to Stripe's payment page, and receive them when they come back."""

from contextlib import suppress

from flask import Blueprint, flash, redirect, request, session, url_for
from flask_login import current_user
from werkzeug.wrappers import Response

from blueprints import visitor
from blueprints.answers import not_done, warn_unless_mail_works
from blueprints.layout import shop
from blueprints.shop import campaigns, consent
from blueprints.shop.cart_page import priced_for
from blueprints.shop.checkout_form import (
    CheckoutForm,
    is_from_before_a_purchase,
    keep_what_is_typed,
)
from blueprints.shop.questions import save_posted_answers
from models import Order
from models.orders import Channel
from models.states import OrderState, PaymentState
from rules.errors import (
    AlreadyMember,
    AnswerMissing,
    MethodUnavailable,
    NotSetUp,
    ShopError,
    Throttled,
    Unavailable,
    UnconfirmedEmail,
    UpstreamError,
)
from rules.language import gettext, spoken
from rules.methods import CARD
from rules.quote import has_nothing_to_pay
from rules.return_urls import with_parameter
from services import limits
from services.checkout import carts, checkout, successors
from services.checkout.saved_cart import SavedCart
from services.context import accounts, settings
from services.customers import sign_in_links
from services.nurture import subscribers
from services.orders import attempts, card_testing, consents, details, orders
from services.orders.placing import Buyer
from services.payments import stages

blueprint = Blueprint("checkout", __name__)


@blueprint.get("/checkout")
def to_cart() -> Response:
    return redirect(url_for("cart.page"))


@blueprint.post("/checkout")
def start() -> Response:
    cart, cart_url = visitor.cart(), url_for("cart.page")
    if is_from_before_a_purchase(cart) or not cart.size:
        return _from_a_stale_tab(cart)
    keep_what_is_typed(cart)
    visitor.enter_code(request.form.get("code", cart.code))
    visitor.save_cart()
    if not _may_order():
        return not_done(gettext("This shop cannot take payments yet."), cart_url)
    if not (form := CheckoutForm(cart)).check():
        return redirect(url_for("cart.page", check=1), 303)
    method = request.form.get("method", CARD)
    try:
        return to_payment(_check_out(cart, form, method), method)
    except UnconfirmedEmail:
        return _ask_to_confirm(form.email.data)
    # Only the member may be told this, and the cart then tells them.
    except AlreadyMember:
        return redirect(cart_url, 303) if form.proven_email else _ask_to_confirm(form.email.data)
    except (UpstreamError, NotSetUp, Unavailable):
        raise
    except ShopError as refusal:
        with suppress(ShopError):
            priced_for(form)
        # The page says itself, beside the field, what is wrong with a code.
        return redirect(cart_url, 303) if form.errors else not_done(str(refusal), cart_url)


def _may_order() -> bool:
    """Anyone can type a test card, and it buys the real files. So test mode is for staff."""
    return accounts().live or not settings().is_open_to_strangers or current_user.is_authenticated


def _check_out(cart: SavedCart, form: CheckoutForm, method: str) -> Order:
    asker, signed_in = visitor.asker(), visitor.signed_in_email()
    limits.spend(
        limits.CHECKOUT_IN_BROWSER.on(asker.browser),
        limits.CHECKOUT_FROM_NETWORK.on(asker.network),
    )
    card_testing.slow_down(asker.network, signed_in)
    shown = request.form.get("shown", "")
    order = checkout.for_visitor(
        form.to_price(),
        _buyer(cart, form, shown),
        method,
        shown,
        cart.order,
        unproven=None if form.email.data == signed_in else asker,
    )
    if order.browser == asker.browser:
        cart.retrying, cart.has_corrections = None, False
        visitor.save_cart()
    if cart.wants_offers:
        subscribers.ask_at_checkout(form.email.data, asker)
    return order


def _from_a_stale_tab(cart: SavedCart) -> Response:
    paid = orders.with_row_id(cart.paid_order_id) if is_from_before_a_purchase(cart) else None
    is_theirs = paid and paid.browser == visitor.known_browser()
    if paid and is_theirs and paid.fingerprint == request.form.get("shown"):
        flash(gettext("You had already checked out that cart, so nothing more is charged."), "done")
        return _to_order(paid)
    message = gettext("Your cart has changed since that page was opened, so nothing is charged.")
    return not_done(message, url_for("cart.page"))


def _ask_to_confirm(email: str) -> Response:
    try:
        sign_in_links.ask_for_link(email, visitor.asker(), to_book=True, back=url_for("cart.page"))
    except Throttled as refusal:
        message = gettext("Please confirm your address first. %(reason)s", reason=refusal)
        return not_done(message, url_for("cart.page"))
    message = gettext(
        "Nothing is ordered yet. Please confirm your address first, with the link that is on its "
        "way to %(email)s. Then finish here.",
        email=email,
    )
    warn_unless_mail_works()
    return not_done(message, url_for("cart.page"))


def pay_again(order: Order) -> Response:
    """Pay an existing order, from its own page or from its payment link."""
    limits.spend(limits.PAGES_FOR_ORDER.on(order.public_id))
    successors.withdraw_if_needless(order)
    is_of_this_cart = (cart := visitor.cart()).open_order is order
    if is_of_this_cart and cart.has_corrections:
        message = gettext(
            "You have changed your details since that order. Check them here, and then pay."
        )
        return not_done(message, url_for("cart.page"))
    if order.state is OrderState.PENDING:
        save_posted_answers(order)
        consent.save_posted_ticks(order)
        if shop().is_multilingual:
            details.change_language(order, shop().offered(spoken()))
        if is_of_this_cart:
            carts.take_answers_from(cart, order)
            visitor.save_cart()
        if unticked := consent.boxes_for_order(order):
            return not_done(unticked[0].problem, url_for("orders.page", token=order.token))
    return to_payment(order, request.form.get("method", CARD))


def to_payment(order: Order, method: str) -> Response:
    """Redirect to Stripe's page, or to the order's own if it needs or can have none."""
    try:
        if url := checkout.pay(order, method):
            return redirect(url, 303)
    except (MethodUnavailable, AnswerMissing) as error:
        flash(str(error))
    return _to_order(order)


@blueprint.get("/checkout/card-check")
def card_check() -> Response:
    attempt = attempts.by_session(request.args.get("session_id", ""))
    if attempt is None or not attempt.leads_to_order:
        return redirect(url_for("account.page"), 303)
    stages.buyer_returns(attempt)
    if stages.show_refusal(attempt):
        session["refused"] = attempt.order.token
        came_from = with_parameter(attempt.terms["cancel_url"], "card_check=refused")
        return visitor.opt_out(redirect(came_from, 303))
    payment = attempt.payment
    if (
        attempt.order.success_url
        and payment
        and payment.kept
        and payment.state is PaymentState.CAPTURED
    ):
        # Stripe fills this in only for the URL that it redirects to itself.
        url = attempt.terms["success_url"].replace(
            "{CHECKOUT_SESSION_ID}", attempt.session_id or ""
        )
        return redirect(url, 303)
    return _to_order(attempt.order)


def _buyer(cart: SavedCart, form: CheckoutForm, shown: str) -> Buyer:
    # A free order is complete at once, so a second click would find no open order and make another.
    # A request key prevents that.
    once, last = f"free:{visitor.browser()}:{cart.paid_order_id}:{shown[:60]}", cart.order
    # A second try at an order from the seller's app is still for that app's user.
    same = last if last and cart.shares_with(last) else None
    return Buyer(
        email=form.email.data,
        name=form.name.data or None,
        channel=Channel.SHOP,
        country=visitor.country(),
        browser=visitor.browser(),
        network_digest=visitor.network_digest(),
        cancel_url=url_for("pricing.page"),
        reference=same.reference if same else None,
        success_url=same.success_url if same else None,
        request_key=once if has_nothing_to_pay(shown) else None,
        previous_id=last.id if last else None,
        billing=form.billing(),
        language=shop().offered(spoken()),
        consents=consents.given_in(form.boxes),
        **campaigns.tags_for(same),
    )


def _to_order(order: Order) -> Response:
    return redirect(url_for("orders.page", token=order.token), 303)
