"""What the shop's key must be allowed to do at Stripe, and what to say when it is not."""

from enum import StrEnum


class Ability(StrEnum):
    ANYTHING = "do anything"
    OPEN_PAGES = "open payment pages"
    READ_PAYMENTS = "read payments"
    CAPTURE = "capture or release payments"
    REFUND = "send refunds"
    READ_DISPUTES = "read disputes"
    READ_BALANCE = "read fees and payouts"
    KEEP_CARDS = "keep members' cards"
    WORK_OUT_TAX = "work out the tax of a renewal"


CANNOT_CHARGE = (
    "This Stripe account cannot take real payments. Stripe's dashboard says what it still "
    "needs from you."
)

PERMISSIONS = {
    Ability.OPEN_PAGES: "write access to Checkout Sessions",
    Ability.READ_PAYMENTS: "access to Checkout Sessions, Payment Intents, and Charges and Refunds",
    Ability.CAPTURE: "write access to Payment Intents",
    Ability.REFUND: "write access to Charges and Refunds",
    Ability.READ_DISPUTES: "read access to Disputes",
    Ability.READ_BALANCE: "read access to Balance, Balance Transaction Sources and Payouts",
    Ability.KEEP_CARDS: (
        "write access to Customers and Payment Methods, and read access to Setup Intents"
    ),
    Ability.WORK_OUT_TAX: "write access to Tax Calculations and Transactions",
}


def refusal(ability: Ability) -> str:
    if ability is Ability.ANYTHING:
        return "Stripe does not accept the shop's key."
    return f"Stripe does not let the shop's key {ability}."


def refusal_and_remedy(ability: Ability) -> str:
    if ability is Ability.ANYTHING:
        return (
            f"{refusal(ability)} It may have been replaced. Give the new one under Set-up in the "
            "dashboard, or in HOLDFIRST_STRIPE_SECRET_KEY if that is set."
        )
    return f"{refusal(ability)} In Stripe's dashboard, give the key {PERMISSIONS[ability]}."
