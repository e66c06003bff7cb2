"""To Stripe, and back."""

from flask import Blueprint, flash, redirect, request, session, url_for
from flask.typing import ResponseReturnValue
from werkzeug.wrappers import Response

from blueprints import visitor
from blueprints.cart_cookie import CartCookie
from blueprints.shop import cart as cart_page
from blueprints.shop.checkout_form import CheckoutForm
from blueprints.shop.questions import save_posted_answers
from models import Order
from models.orders import Channel
from models.states import OrderState, PaymentState
from rules.errors import (
    Invalid,
    MethodUnavailable,
    NotSetUp,
    ShopError,
    Throttled,
    UnconfirmedEmail,
    UpstreamError,
    WaiverMissing,
)
from rules.methods import CARD
from rules.quote import is_of_nothing_to_pay
from rules.return_urls import with_parameter
from services import limits
from services.checkout import checkout
from services.customers import sign_in_links
from services.nurture import nurture
from services.orders import attempts, card_testing
from services.orders.placing import Buyer
from services.payments import stages

blueprint = Blueprint("checkout", __name__)


@blueprint.post("/checkout")
def start() -> ResponseReturnValue:
    cart = CartCookie.load()
    if not cart.size:
        # A tab left open on a cart that has since been paid for.
        token = session.get("last_order")
        return redirect(url_for("orders.page", token=token) if token else url_for("cart.page"), 303)
    form = CheckoutForm.posted(cart)
    cart.save()
    if not form.validate():
        return cart_page.show(cart, form, Invalid())
    method = request.form.get("method", CARD)
    try:
        asker, signed_in = visitor.asker(), visitor.signed_in_email()
        limits.spend(
            limits.CHECKOUT_IN_BROWSER.on(asker.browser),
            limits.CHECKOUT_FROM_NETWORK.on(asker.network),
        )
        card_testing.slow_down(asker.network, signed_in)
        shown = request.form.get("shown", "")
        order = checkout.for_visitor(
            form.cart(cart),
            _buyer(form, cart.order, shown),
            method,
            shown,
            cart.order,
            unproven=None if form.email == signed_in else asker,
        )
        cart.order = order
        cart.save()
        if form.wants_offers:
            nurture.ask_at_checkout(form.email, asker)
        return to_payment(order, method)
    except UnconfirmedEmail:
        return cart_page.show(cart, form, _ask_to_confirm(form.email))
    except WaiverMissing as error:
        form.errors |= {f"names-{ref}": "Each seat needs its box ticked." for ref in error.dates}
        return cart_page.show(cart, form, Invalid())
    except (UpstreamError, NotSetUp):
        raise
    except ShopError as refusal:
        return cart_page.show(cart, form, refusal)


def _ask_to_confirm(email: str) -> ShopError:
    try:
        sign_in_links.ask_for_link(email, visitor.asker(), to_book=True)
    except Throttled as refusal:
        return Throttled(refusal.seconds, f"Please confirm your address first. {refusal.cause}")
    return Invalid(
        f"Nothing is booked yet. Please confirm your address first, with the link that is on its "
        f"way to {email}. Then send this form again."
    )


def pay_again(order: Order) -> Response:
    """From the order's own page, or its link."""
    limits.spend(limits.PAGES_FOR_ORDER.on(order.public_id))
    if order.state is OrderState.PENDING:
        save_posted_answers(order)
    return to_payment(order, request.form.get("method", CARD))


def to_payment(order: Order, method: str) -> Response:
    """To Stripe's page or, if the order needs or can have none, to its own."""
    try:
        if url := checkout.pay(order, method):
            return redirect(url, 303)
    except (MethodUnavailable, WaiverMissing) as error:
        flash(str(error))
    return _to_order(order)


@blueprint.get("/checkout/card-check")
def card_check() -> Response:
    attempt = attempts.by_session(request.args.get("session_id", ""))
    if attempt is None or not attempt.leads_to_order:
        return redirect(url_for("account.page"), 303)
    stages.buyer_returns(attempt)
    if stages.show_refusal(attempt):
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


def _buyer(form: CheckoutForm, last: Order | None, shown: str) -> Buyer:
    # A free order is over at once, leaving a second click nothing to resume. So it gets a key.
    once = f"free:{visitor.browser()}:{session.get('last_order')}:{shown[:60]}"
    return Buyer(
        email=form.email,
        name=form.name or None,
        channel=Channel.SHOP,
        country=visitor.country(),
        browser=visitor.browser(),
        network_digest=visitor.network_digest(),
        cancel_url=url_for("pricing.page"),
        # A second try at an order from the seller's app is still for that app's user.
        reference=last.reference if last else None,
        success_url=last.success_url if last else None,
        request_key=once if is_of_nothing_to_pay(shown) else None,
    )


def _to_order(order: Order) -> Response:
    return redirect(url_for("orders.page", token=order.token), 303)
