"""Nurture steps, and the people who asked for them."""

from typing import Annotated

from flask import Blueprint, flash, redirect, url_for
from flask.typing import ResponseReturnValue
from pydantic import Field

from blueprints import forms
from blueprints.layout import shop
from blueprints.staff import lists
from blueprints.staff.access import actor, back
from blueprints.staff.codes import DiscountForm
from models import NurtureStep
from rules.text import Name
from services.nurture import nurture
from services.reports import lists as queries

blueprint = Blueprint("nurture", __name__, url_prefix="/nurture")

_COLUMNS: lists.Columns = {
    "Email": lambda person: person.email,
    "From": lambda person: person.source,
    "Asked": lambda person: person.asked_at,
    "Confirmed": lambda person: person.confirmed_at,
    "Unsubscribed": lambda person: person.unsubscribed_at,
}


class StepForm(DiscountForm):
    hours: Annotated[int, Field(ge=0, le=24 * 365)]
    subject: Name
    message: Annotated[str, Field(max_length=5000)]
    valid_days: Annotated[int, Field(ge=1, le=365)] = 7


@blueprint.get("")
def page() -> ResponseReturnValue:
    people = queries.subscribers(lists.search(), unsubscribed=bool(lists.chosen()))
    return lists.respond("nurture", people, _COLUMNS, steps=nurture.steps())


@blueprint.route("/steps/new", methods=["GET", "POST"])
@blueprint.route("/steps/<id:step_id>", methods=["GET", "POST"])
def edit(step_id: int | None = None) -> ResponseReturnValue:
    step = nurture.step(step_id) if step_id else NurtureStep()
    saved = {name: getattr(step, name) for name in StepForm.model_fields}
    amount = step.amount and lists.major(step.amount, step.currency or shop().currency)
    with forms.showing_problems():
        if forms.is_posted():
            form = forms.read(StepForm)
            discount = form.discount()
            values = form.model_dump(exclude=set(DiscountForm.model_fields))
            forms.refuse_if_stale(saved, {name: (vars(discount) | values)[name] for name in saved})
            nurture.save_step(step, discount, actor(), **values)
            flash("The step is saved.", "done")
            return redirect(url_for(".page"), 303)
    return forms.page(
        "staff/nurture_step.html",
        step=step,
        saved=saved,
        amount=amount,
        currencies=shop().currencies,
    )


@blueprint.post("/steps/<id:step_id>/remove")
def remove(step_id: int) -> ResponseReturnValue:
    nurture.remove_step(nurture.step(step_id), actor())
    return back("The step is removed.")
