"""Move a membership product's members to its price of today."""

from flask import Blueprint, url_for
from flask.typing import ResponseReturnValue

from blueprints import forms
from blueprints.answers import done
from blueprints.layout import shop
from blueprints.staff.access import actor
from rules.errors import NotFound
from rules.wording import count
from services.memberships import plan_changes

blueprint = Blueprint("member_prices", __name__)


@blueprint.route("/members/prices/<slug>", methods=["GET", "POST"])
def page(slug: str) -> ResponseReturnValue:
    product, form = shop().products.get(slug), forms.Form()
    if not (product and product.interval):
        raise NotFound("There is no such membership.")
    with form.answering():
        form.ask_first(plan_changes.consequences_of_moving(slug), "Announce it")
        if forms.is_posted():
            moved = plan_changes.move_to_todays_terms(slug, actor())
            message = f"It is announced to {count(moved, 'member')}."
            return done(message, url_for("staff.members.page"), sends_mail=True)
    return form.page("staff/member_prices.html", product=product)
