"""One pack of credits: its history, and what staff can do to it."""

from flask import Blueprint, request
from flask.typing import ResponseReturnValue

from blueprints import fields, forms
from blueprints.answers import done
from blueprints.layout import shop
from blueprints.staff.access import actor
from gateways import clock
from models import Balance
from rules.wording import count
from services.grants import balances, credit_changes

blueprint = Blueprint("credits", __name__, url_prefix="/credits")


class NumberForm(forms.Form):
    what = fields.Radios(
        "Change the number", choices={"add": "Add credits", "take": "Take credits off"}
    )
    number = fields.Whole("How many", (1, 1000), required=True)
    reason = fields.Text("Why", required=True)


class ExpiryForm(forms.Form):
    day = fields.Day("Their new last day", required=True)
    why = fields.Text("Why it changes", required=True)


@blueprint.route("/<id:balance_id>", methods=["GET", "POST"])
def page(balance_id: int) -> ResponseReturnValue:
    pack, is_expiry = credit_changes.get(balance_id), "day" in request.form
    number, expiry = NumberForm(sent=not is_expiry), ExpiryForm(sent=is_expiry)
    form = expiry if is_expiry else number
    with form.answering():
        if form.validate_on_submit():
            if is_expiry:
                credit_changes.set_last_day(pack, expiry.day.data, expiry.why.data, actor())
            else:
                change = number.number.data * (1 if number.what.data == "add" else -1)
                credit_changes.adjust(pack, change, number.reason.data, actor())
            return done(_news_of(pack), request.path)
    return form.page(
        "staff/credits.html",
        pack=pack,
        number=number,
        expiry=expiry,
        history=balances.history(pack),
    )


def _news_of(pack: Balance) -> str:
    has, end = f"It now has {count(pack.balance, 'credit')}", pack.grant.valid_until
    if pack.grant.has_expired(clock.now()):
        return f"{has}, but it has expired. Give it a new last day, so that they can be spent."
    return f"{has}, until {shop().until(end)}." if end else f"{has}."
