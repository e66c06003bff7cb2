"""Which key is let in, and what it may do."""

from collections.abc import Iterable

from sandbox.account import Account
from sandbox.errors import ApiError

# By the first part of a path, or by a field that is expanded.
_RESOURCES = {
    "checkout": "checkout_session",
    "payment_intents": "payment_intent",
    "payment_intent": "payment_intent",
    "charges": "charge",
    "latest_charge": "charge",
    "refunds": "charge",
    "customers": "customer",
    "payment_methods": "payment_method",
    "payment_method": "payment_method",
    "setup_intents": "setup_intent",
    "setup_intent": "setup_intent",
    "tax": "tax",
    "balance_transactions": "balance",
    "source": "balance_transaction_source",
    "payouts": "payout",
    "disputes": "dispute",
    "webhook_endpoints": "webhook",
    "account": "account",
    "core": "webhook",
}


def is_live(key: str) -> bool:
    return key.startswith(("sk_live_", "rk_live_"))


def check(account: Account, key: str, method: str, path: str, expanded: Iterable[str]) -> None:
    is_test = key.startswith(("sk_test_", "rk_test_"))
    if not (is_test or (is_live(key) and account.switches.takes_live_keys)):
        raise ApiError("Invalid API key. The sandbox takes test keys only.", 401)
    resource = _RESOURCES[path.split("/")[2]]
    fields = (field for each in expanded for field in each.split("."))
    needed = {f"{resource}_read", *(f"{_RESOURCES.get(field)}_read" for field in fields)}
    if method != "GET":
        needed.add(f"{resource}_write")
    if lacking := sorted(needed.intersection(account.switches.key_lacks)):
        raise ApiError(f"This key needs the permission 'rak_{lacking[0]}' for this request.", 403)
