"""An order's receipts and credit notes, and the details that its invoice is made out to."""

from io import BytesIO

from flask import Blueprint, render_template, send_file, url_for
from flask.typing import ResponseReturnValue
from werkzeug.wrappers import Response

from blueprints.answers import done
from blueprints.shop.billing_form import BillingForm
from blueprints.shop.orders import order_at
from models import Receipt
from rules.actors import BUYER
from rules.billing import Billing
from rules.errors import NotFound
from rules.language import gettext
from services import limits
from services.payments import documents, receipts

blueprint = Blueprint("receipts", __name__, url_prefix="/orders/<token>")


@blueprint.get("/receipts/<number>")
def page(token: str, number: str) -> str:
    receipt = _receipt(token, number)
    return render_template(
        "shop/receipt.html",
        order=receipt.order,
        receipt=receipt,
        shown=documents.printable(receipt),
        letterhead=documents.letterhead(),
    )


@blueprint.get("/receipts/<number>.pdf")
def as_pdf(token: str, number: str) -> Response:
    content = BytesIO(documents.as_pdf(_receipt(token, number)))
    response = send_file(content, "application/pdf", True, f"{number}.pdf")
    response.headers["Cache-Control"] = "private, no-store"
    return response


@blueprint.route("/invoice", methods=["GET", "POST"])
def invoice_details(token: str) -> ResponseReturnValue:
    order = order_at(token)
    if not order.receipts:
        raise NotFound(gettext("This order has no receipt to correct."))
    form = BillingForm(data=vars(order.billing or Billing()))
    with form.answering():
        if form.validate_on_submit():
            if form.billing() != order.billing:
                limits.spend(limits.CORRECTIONS_OF_ORDER.on(order.public_id))
            url = url_for("orders.page", token=token)
            if corrected := receipts.change_billing(order, form.billing(), BUYER):
                said = gettext(
                    "%(document)s replaces %(number)s.",
                    document=corrected[0].title,
                    number=corrected[0].replaces,
                )
                return done(said, url, sends_mail=bool(order.email))
            return done(gettext("Those are the details that it has, so nothing is changed."), url)
    return form.page("shop/invoice_details.html", order=order)


def _receipt(token: str, number: str) -> Receipt:
    if found := [each for each in order_at(token).receipts if each.number == number]:
        return found[0]
    raise NotFound(gettext("This order has no such receipt."))
