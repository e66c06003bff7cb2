"""Nurture steps, and the people who asked for them."""

from flask import Blueprint, url_for
from flask.typing import ResponseReturnValue

from blueprints import fields
from blueprints.answers import done
from blueprints.staff import lists
from blueprints.staff.access import actor, back
from blueprints.staff.codes import DiscountForm
from models import NurtureStep
from services.nurture import steps
from services.reports import lists as queries

blueprint = Blueprint("nurture", __name__, url_prefix="/nurture")

_OF_THE_EMAIL = ("hours", "subject", "message", "valid_days")
_OF_THE_DISCOUNT = ("percent", "amount", "currency")
_VIEWS = {"": "Everyone", "unsubscribed": "Unsubscribed"}
_COLUMNS: lists.Columns = {
    "Email": lambda person: person.email,
    "From": lambda person: person.source,
    "Asked": lambda person: person.asked_at,
    "Confirmed": lambda person: person.confirmed_at,
    "Unsubscribed": lambda person: person.unsubscribed_at,
}


class StepForm(DiscountForm):
    hours = fields.Whole("Hours after they confirm their address", (0, 24 * 365), required=True)
    subject = fields.Text("Subject", required=True)
    message = fields.Paragraphs("Message", longest=5000, required=True)
    valid_days = fields.Whole("Days valid", (1, 365), default=7)


@blueprint.get("")
def page() -> ResponseReturnValue:
    return lists.respond(
        "nurture",
        _VIEWS,
        lambda view: queries.subscribers(lists.search(), unsubscribed=bool(view)),
        _COLUMNS,
        steps=steps.in_order(),
    )


@blueprint.route("/steps/new", methods=["GET", "POST"])
@blueprint.route("/steps/<id:step_id>", methods=["GET", "POST"])
def edit(step_id: int | None = None) -> ResponseReturnValue:
    step = steps.get(step_id) if step_id else NurtureStep()
    saved = {name: getattr(step, name) for name in (*_OF_THE_EMAIL, *_OF_THE_DISCOUNT)}
    shown = saved | {"amount": step.amount and lists.major(step.amount, step.currency or "")}
    form = StepForm(edits=saved, data={name: it for name, it in shown.items() if it is not None})
    with form.answering():
        if form.validate_on_submit():
            discount, values = form.discount(), {name: form[name].data for name in _OF_THE_EMAIL}
            form.refuse_if_stale({name: (vars(discount) | values)[name] for name in saved})
            steps.save(step, discount, actor(), **values)
            return done("The step is saved.", url_for(".page"))
    return form.page("staff/nurture_step.html")


@blueprint.post("/steps/<id:step_id>/remove")
def remove(step_id: int) -> ResponseReturnValue:
    steps.remove(steps.get(step_id), actor())
    return back("The step is removed.")
