"""Stripe's objects, with every field that the SDK declares for them."""

import secrets
from functools import cache
from typing import Any

Json = dict[str, Any]

_ID_PREFIXES = {
    "checkout.session": "cs_test",
    "payment_intent": "pi",
    "charge": "ch",
    "refund": "re",
    "dispute": "dp",
    "customer": "cus",
    "payment_method": "pm",
    "setup_intent": "seti",
    "tax.calculation": "taxcalc",
    "tax_rate": "txr",
    "item": "li",
    "balance_transaction": "txn",
    "payout": "po",
    "event": "evt",
    "webhook_endpoint": "we",
}


@cache
def _blank(kind: type) -> Json:
    return {name: None for name in kind.__annotations__ if name.islower() and name[0] != "_"}


def blank(kind: type, **values: Any) -> Json:
    """Every field that is not given is null, as most of Stripe's are."""
    if unknown := values.keys() - _blank(kind).keys():
        raise TypeError(f"{kind.__name__} has no {unknown}")
    return _blank(kind) | values


def new(kind: Any, created: int, *, live: bool = False, **values: Any) -> Json:
    name = kind.OBJECT_NAME
    mode = {"livemode": live} if "livemode" in _blank(kind) else {}
    age = {"created": created} if "created" in _blank(kind) else {}
    prefix = _ID_PREFIXES[name].replace("test", "live") if live else _ID_PREFIXES[name]
    return blank(kind, **{"id": new_id(prefix), **mode, **age} | values, object=name)


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(12)}"
