"""Controls for tests that run in another process. Each takes and gives JSON."""

from dataclasses import replace

from flask import Blueprint, request

from sandbox import balance, customers, disputes, paying, refunds
from sandbox.errors import ApiError
from sandbox.front_desk import Fault
from sandbox.shapes import Json
from sandbox.state import state

blueprint = Blueprint("controls", __name__, url_prefix="/controls")


@blueprint.post("/faults")
def plant_fault() -> Json:
    state().desk.faults.append(fault := Fault(**request.get_json()))
    return vars(fault)


@blueprint.post("/faults/clear")
def clear_faults() -> Json:
    state().desk.faults.clear()
    return {}


@blueprint.post("/switches")
def set_switches() -> Json:
    account = state().account
    vars(account.switches).update(vars(replace(account.switches, **request.get_json())))
    return vars(account.switches)


@blueprint.post("/clock")
def advance_clock() -> Json:
    state().account.advance(request.get_json()["seconds"])
    return {"now": state().account.now()}


@blueprint.post("/webhooks")
def set_delivery() -> Json:
    courier, given = state().courier, request.get_json()
    settings = {
        name: given.get(name, getattr(courier, name)) for name in ("mode", "delay", "copies")
    }
    vars(courier).update(settings)
    return settings


@blueprint.get("/calls")
def list_calls() -> list[Json]:
    return [{"method": it.method, "path": it.path, "at": it.at} for it in state().desk.calls]


@blueprint.post("/keys/forget")
def forget_keys() -> Json:
    state().desk.forget_keys()
    return {}


@blueprint.get("/events")
def list_events() -> list[Json]:
    return state().courier.events


@blueprint.post("/events/<event_id>/deliver")
def deliver(event_id: str) -> Json:
    courier = state().courier
    if not (found := [event for event in courier.events if event["id"] == event_id]):
        raise ApiError("No such event.", 404)
    return {"status": courier.deliver(found[0], under_new_id="new_id" in request.args)}


@blueprint.post("/sessions/<session_id>/debit")
def finish_debit(session_id: str) -> Json:
    with (account := state().account_with(session_id)).lock:
        session = account.get("checkout.session", session_id)
        paying.finish_debit(account, session, succeeds=request.get_json()["succeeds"])
        return session


@blueprint.post("/payment_intents/<intent_id>/dispute")
def dispute(intent_id: str) -> Json:
    with (account := state().account_with(intent_id)).lock:
        intent = account.get("payment_intent", intent_id)
        return disputes.stage(account, intent, **request.get_json())


@blueprint.post("/refunds/<refund_id>/fail")
def fail_refund(refund_id: str) -> Json:
    with (account := state().account_with(refund_id)).lock:
        refunds.fail(account, refund := account.get("refund", refund_id))
        return refund


@blueprint.post("/payouts")
def pay_out_by_hand() -> Json:
    account = state().live_account if "live" in request.args else state().account
    with account.lock:
        if (payout := balance.pay_out(account)) is None:
            raise ApiError("Nothing is available to pay out.")
        return payout


@blueprint.post("/payouts/<payout_id>/fail")
def fail_payout(payout_id: str) -> Json:
    with (account := state().account_with(payout_id)).lock:
        balance.fail_payout(account, payout := account.get("payout", payout_id))
        return payout


@blueprint.post("/payment_methods/<method_id>")
def change_card(method_id: str) -> Json:
    with (account := state().account_with(method_id)).lock:
        method = account.get("payment_method", method_id)
        return customers.change_card(account, method, **request.get_json())
