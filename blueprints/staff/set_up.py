"""Set-up: a page for each step from an empty shop to a live one, in any order."""

from email.utils import parseaddr
from typing import Any
from urllib.parse import urlsplit

from flask import Blueprint, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from blueprints import visitor
from blueprints.answers import done
from blueprints.layout import shop_if_any
from blueprints.staff.access import actor, me
from blueprints.staff.set_up_forms import MailForm, NewShopForm, StripeForm
from rules.accounts import STRIPE_KEY
from rules.stripe_facts import EVENTS
from services.catalogue import catalogue, samples
from services.context import accounts, settings, webhook_url
from services.set_up import going_live, mail_account, steps, stripe_account, trial
from settings import PREFIX

blueprint = Blueprint("set_up", __name__, url_prefix="/setup")


@blueprint.before_request
def _begin_with_the_shop() -> ResponseReturnValue | None:
    # This step leads out to the catalogue's own pages, which then show the way back.
    if request.endpoint == "staff.set_up.product":
        session["adding_first_product"] = True
    elif "adding_first_product" in session:
        del session["adding_first_product"]
    if shop_if_any() is None and request.endpoint != "staff.set_up.shop":
        return redirect(url_for(".shop"), 303)
    return None


@blueprint.context_processor
def _for_templates() -> dict[str, Any]:
    return {
        "steps": steps.taken(),
        "accounts": accounts(),
        "webhook_url": webhook_url(),
        "events": sorted(EVENTS),
    }


def _done_with(step: str, message: str) -> ResponseReturnValue:
    """Go on to the next step that is not done. The owner must open Go live on purpose."""
    taken = steps.taken()
    later = list(taken)[list(taken).index(step) + 1 : -1]
    return done(message, url_for("." + next((it for it in later if not taken[it]), "page")))


@blueprint.get("")
def page() -> str:
    on_server = sorted(PREFIX + name.upper() for name in settings().model_fields_set)
    return render_template("staff/set_up/index.html", on_server=on_server)


@blueprint.route("/shop", methods=["GET", "POST"])
def shop() -> ResponseReturnValue:
    if shop_if_any():
        return redirect(url_for("staff.catalogue.edit_shop"), 303)
    form = NewShopForm(data={"country": visitor.country()})
    with form.answering():
        if form.validate_on_submit():
            catalogue.apply({"shop": form.entry()}, actor(), "Named the shop")
            currency = catalogue.current().currency
            return _done_with("shop", f"The shop is saved, with its prices in {currency}.")
    return form.page("staff/set_up/shop.html")


@blueprint.route("/stripe", methods=["GET", "POST"])
def stripe() -> ResponseReturnValue:
    form = StripeForm()
    if STRIPE_KEY in accounts().fixed:
        del form.key
    with form.answering():
        if form.is_proved():
            key = form.key.data if "key" in form else ""
            stripe_account.connect(key, form.signing_secret.data, actor())
            return _done_with("stripe", "Stripe is connected, and the key has every permission.")
    return form.page("staff/set_up/stripe.html")


@blueprint.route("/mail", methods=["GET", "POST"])
def mail() -> ResponseReturnValue:
    server = urlsplit(accounts().smtp_url or "")
    name, address = parseaddr(accounts().mail_from or "")
    shown = {"host": server.hostname, "port": server.port, "sender": address or me().email}
    form = MailForm(data=shown | {"sender_name": name or catalogue.current().name})
    with form.answering():
        if form.is_proved():
            mail_account.connect(form.smtp_url(), form.from_header(), me())
            return _done_with("mail", f"Mail is set up. A test message was sent to {me().email}.")
    return form.page("staff/set_up/mail.html", host=server.hostname)


@blueprint.post("/mail/test")
def test_mail() -> ResponseReturnValue:
    mail_account.send_test(me())
    return done(f"A test message was sent to {me().email}.", url_for(".mail"))


@blueprint.get("/product")
def product() -> str:
    return render_template("staff/set_up/product.html")


@blueprint.post("/product/samples")
def add_samples() -> ResponseReturnValue:
    samples.load(actor())
    return _done_with("product", "The samples are on sale.")


@blueprint.route("/trial", methods=["GET", "POST"], endpoint="trial")
def trial_sale() -> ResponseReturnValue:
    if request.method == "POST":
        trial.start()
        return done("The trial sale has begun.", url_for(".trial"))
    live = {"live": True} if trial.is_running() else {}
    return render_template("staff/set_up/trial.html", findings=trial.findings(), **live)


@blueprint.get("/sale")
def sale() -> str:
    return render_template("staff/set_up/sale.html")


@blueprint.route("/live", methods=["GET", "POST"], endpoint="live")
def go_live() -> ResponseReturnValue:
    form = StripeForm()
    with form.answering():
        if form.is_proved():
            going_live.go_live(form.key.data, form.signing_secret.data, actor())
            return done("The shop is live, and takes real money.", url_for(".page"))
    return form.page("staff/set_up/live.html", consequences=going_live.consequences())
