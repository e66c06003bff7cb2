"""The account's balance, which is in pounds: its transactions, their fees, and daily payouts."""

import stripe

from sandbox.account import Account
from sandbox.errors import ApiError
from sandbox.shapes import Json, blank

SETTLES_IN = "gbp"
DISPUTE_FEE = 2000
_DAY = 86400
_AVAILABLE_AFTER, _ARRIVES_AFTER, _RECONCILED_AFTER = 3 * _DAY, 2 * _DAY, 3600
# A British account's prices: a part of the amount, and 20p.
_AT_HOME, _FROM_ABROAD, _FOR_CONVERSION, _FIXED_FEE = 0.015, 0.0325, 0.02, 20
# Roughly how many are a pound. Any other currency is taken to be a hundred.
_TO_A_POUND = {
    **{"usd": 1.27, "eur": 1.17, "inr": 112.0, "brl": 7.2, "jpy": 195.0, "pln": 5.0, "chf": 1.1},
    **{"huf": 450.0, "idr": 21000.0, "krw": 1800.0, "clp": 1200.0, "cop": 5200.0, "vnd": 33000.0},
    **dict.fromkeys("aud cad nzd sgd".split(), 1.9),
    **dict.fromkeys("aed ils myr pen ron sar".split(), 5.0),
    **dict.fromkeys("cny dkk hkd nok sek".split(), 11.0),
    **dict.fromkeys("czk mxn thb try twd zar".split(), 33.0),
}
_NO_DECIMALS = "bif clp djf gnf jpy kmf krw mga pyg rwf vnd vuv xaf xof xpf".split()
_CATEGORIES = {
    "payment": "charge",
    "payment_failure_refund": "charge_failure",
    "payment_refund": "refund",
    "payout_failure": "payout_reversal",
    "stripe_fee": "fee",
}


def of_charge(account: Account, charge: Json, amount: int) -> None:
    details = charge["payment_method_details"]
    is_card = details["type"] == "card"
    part = _AT_HOME if is_card and details["card"]["country"] == "GB" else _FROM_ABROAD
    part += _FOR_CONVERSION * (charge["currency"] != SETTLES_IN)
    fee = round(amount * _rate(account, charge["currency"]) * part) + _FIXED_FEE
    charge["balance_transaction"] = enter(
        account, "charge" if is_card else "payment", charge, amount, fee
    )["id"]


def of_failed_debit(account: Account, charge: Json) -> None:
    fee = account.objects[charge["balance_transaction"]]["fee"]
    undone = enter(account, "payment_failure_refund", charge, -charge["amount"], -fee)
    charge["failure_balance_transaction"] = undone["id"]


def of_dispute(account: Account, dispute: Json, *, is_withdrawn: bool) -> None:
    """The money leaves when a dispute is opened, and not when it is lost. The fee is kept."""
    entered = dispute["balance_transactions"]
    if is_withdrawn != bool(len(entered) % 2):
        amount = -dispute["amount"] if is_withdrawn else dispute["amount"]
        made = enter(account, "adjustment", dispute, amount, 0 if entered else DISPUTE_FEE)
        made["reporting_category"] = "dispute" if is_withdrawn else "dispute_reversal"
        entered.append(made)


def enter(account: Account, kind: str, source: Json | None, amount: int, fee: int = 0) -> Json:
    """`amount` is in its source's currency, and is converted at today's rate."""
    currency = source["currency"] if source else SETTLES_IN
    rate = _rate(account, currency)
    settled, is_payout = round(amount * rate), kind == "payout"
    available_on = account.now() if is_payout else _midnight(account.now() + _AVAILABLE_AFTER)
    detail = blank(
        stripe.BalanceTransaction.FeeDetail, amount=fee, currency=SETTLES_IN, type="stripe_fee"
    )
    made = account.add(
        stripe.BalanceTransaction,
        amount=settled,
        fee=fee,
        net=settled - fee,
        fee_details=[detail] * bool(fee),
        currency=SETTLES_IN,
        exchange_rate=None if currency == SETTLES_IN else rate,
        available_on=available_on,
        balance_type="payments",
        status="available" if is_payout else "pending",
        type=kind,
        reporting_category=_CATEGORIES.get(kind, kind),
        source=source and source["id"],
    )
    if not is_payout:
        waiting = account.hidden["balance"].setdefault("waiting", [])
        if not (waiting and waiting[-1]["available_on"] == available_on):
            account.at(available_on, lambda: _pay_out_by_itself(account))
        waiting.append(made)
    return made


def pay_out(account: Account, *, automatic: bool = False) -> Json | None:
    """All that is available. A balance below nothing waits for later takings."""
    books = account.hidden["balance"]
    due = [each for each in books.get("waiting", []) if each["status"] == "available"]
    if (amount := sum(each["net"] for each in due)) <= 0:
        return None
    payout = account.add(
        stripe.Payout,
        amount=amount,
        currency=SETTLES_IN,
        arrival_date=_midnight(account.now() + _ARRIVES_AFTER),
        automatic=automatic,
        reconciliation_status="in_progress" if automatic else "not_applicable",
        status="in_transit",
        method="standard",
        source_type="card",
        type="bank_account",
        metadata={},
    )
    own = enter(account, "payout", payout, -amount)
    payout["balance_transaction"] = own["id"]
    account.hidden[payout["id"]]["transactions"] = {each["id"] for each in (*due, own)}
    books["waiting"] = [each for each in books["waiting"] if each["status"] != "available"]
    account.at(payout["arrival_date"], lambda: _arrive(payout))
    if automatic:
        reconciled = {"reconciliation_status": "completed"}
        account.at(account.now() + _RECONCILED_AFTER, lambda: payout.update(reconciled))
    return payout


def fail_payout(account: Account, payout: Json) -> None:
    if payout["status"] != "failed":
        back = enter(account, "payout_failure", payout, payout["amount"])
        payout.update(status="failed", failure_code="account_closed")
        payout["failure_balance_transaction"] = back["id"]


def paid_out_in(account: Account, payout_id: str) -> set[str]:
    if account.get("payout", payout_id)["reconciliation_status"] != "completed":
        raise ApiError("Only an automatic payout that has been reconciled can be listed.")
    found: set[str] = account.hidden[payout_id]["transactions"]
    return found


def _pay_out_by_itself(account: Account) -> None:
    for each in account.hidden["balance"]["waiting"]:
        if each["available_on"] <= account.now():
            each["status"] = "available"
    if account.switches.automatic_payouts:
        pay_out(account, automatic=True)


def _arrive(payout: Json) -> None:
    if payout["status"] == "in_transit":
        payout["status"] = "paid"


def minor_per_major(currency: str) -> int:
    """As Stripe counts them. It has hundredths of a forint or a rupiah, which nobody shows."""
    return 1 if currency in _NO_DECIMALS else 100


def _rate(account: Account, currency: str) -> float:
    """Pence for one minor unit. It drifts, so a refund seldom costs what its charge brought."""
    if currency == SETTLES_IN:
        return 1
    drift = 1 + account.now() // _DAY % 7 / 500
    return 100 * drift / (_TO_A_POUND.get(currency, 100.0) * minor_per_major(currency))


def _midnight(moment: int) -> int:
    return moment - moment % _DAY
