"""A gift card's own page, to print. Anyone who has its code can open it."""

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from blueprints import fields, forms, languages, visitor
from models import Balance
from rules.errors import NotFound
from rules.gifts import Gift
from rules.language import gettext, lazy_gettext
from services.checkout import carts
from services.grants import gift_cards

blueprint = Blueprint("gift_cards", __name__, url_prefix="/gift-cards")


class LookupForm(forms.Form):
    code = fields.Text(lazy_gettext("Its code"), required=True)


@blueprint.route("", methods=["GET", "POST"])
def look_up() -> ResponseReturnValue:
    form = LookupForm()
    with form.answering():
        if form.validate_on_submit():
            return redirect(url_for(".page", code=_find(form.code.data).grant.code), 303)
    return form.page("shop/gift_card_lookup.html")


@blueprint.get("/<code>")
def page(code: str) -> str:
    card = _find(code)
    languages.follow(card.grant.line.order.language)
    return render_template(
        "shop/gift_card.html",
        card=card,
        gift=Gift.of(card.grant.line.answers),
        why_not=gift_cards.why_not(card),
    )


def _find(text: str) -> Balance:
    _, card = carts.check_code(text, visitor.asker())
    if card is None:
        raise NotFound(gettext("We do not know that gift card. Check it for typing mistakes."))
    return card
