"""What a member has signed up for, and the card that pays for it."""

from dataclasses import dataclass

from rules.language import gettext

# Cards from these countries decline any charge that their holder is not there to approve.
_NEVER_CHARGED_UNATTENDED = ("IN",)


@dataclass(frozen=True)
class Plan:
    """A membership product at the price that its member agreed to."""

    product: str
    variant: str
    amount: int
    currency: str
    region: str
    card_countries: list[str]  # empty when any card will do
    methods: list[str]
    credits: int | None  # for each period. None is no limit.
    classes: list[str]
    contains: list[str]
    check_waived_by: str | None = None

    @property
    def required_countries(self) -> list[str]:
        return [] if self.check_waived_by else self.card_countries

    def takes(self, card: "SavedCard | None") -> bool:
        required = self.required_countries
        return card is None or not required or card.country in required


@dataclass(frozen=True)
class SavedCard:
    id: str  # of Stripe's PaymentMethod
    label: str  # "Visa ending in 4242"
    country: str | None

    @property
    def in_words(self) -> str:
        """The label in the current language. It is stored in English."""
        brand, _, digits = self.label.partition(" ending in ")
        return gettext("%(brand)s ending in %(digits)s", brand=brand, digits=digits)

    @property
    def can_renew(self) -> bool:
        return self.country not in _NEVER_CHARGED_UNATTENDED


def some_card_can_renew(card_countries: list[str]) -> bool:
    """Whether any card that passes a price's check can be charged without its holder."""
    return not card_countries or not set(card_countries) <= set(_NEVER_CHARGED_UNATTENDED)


def every_card_can_renew(card_countries: list[str]) -> bool:
    return bool(card_countries) and set(card_countries).isdisjoint(_NEVER_CHARGED_UNATTENDED)
