"""Stripe's events."""

from flask import Blueprint, request
from flask.typing import ResponseReturnValue

from blueprints.guards import csrf
from rules.errors import Invalid, UpstreamError
from services.payments import stripe_events

blueprint = Blueprint("webhooks", __name__)
csrf.exempt(blueprint)  # the signature is the check


@blueprint.post("/webhooks/stripe")
def stripe() -> ResponseReturnValue:
    try:
        stripe_events.receive(request.get_data(), request.headers.get("Stripe-Signature", ""))
    except Invalid as error:
        return {"error": error.name, "message": str(error)}, 400
    except UpstreamError as error:
        # Our own work is unfinished, and this makes Stripe deliver again.
        return {"error": error.name, "message": str(error)}, 500
    return {"received": True}
