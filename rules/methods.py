"""Local payment methods. Each works from one country only, so using it proves that country."""

from dataclasses import dataclass

from rules.language import pgettext

CARD = "card"
# Any sale may have to be sent back, and Stripe has no refunds for these.
NO_REFUNDS = ("boleto", "oxxo")


@dataclass(frozen=True)
class LocalMethod:
    label: str
    country: str
    currency: str
    least: int = 1
    most: int = 99_999_999  # Stripe gives a card more digits than other methods

    def takes(self, total: int, currency: str) -> bool:
        return currency == self.currency and self.least <= total <= self.most


LOCAL_METHODS = {
    "upi": LocalMethod("UPI", "IN", "INR", least=1_00, most=100_000_00),
    "pix": LocalMethod("Pix", "BR", "BRL"),
    "blik": LocalMethod("BLIK", "PL", "PLN"),
    "ideal": LocalMethod("iDEAL", "NL", "EUR"),
}


def method_label(method: str) -> str:
    if method == CARD:
        return pgettext("way to pay", "card")
    return LOCAL_METHODS[method].label if method in LOCAL_METHODS else method.replace("_", " ")
