"""Which region's prices a visitor gets."""

from dataclasses import dataclass

from rules.catalogue import Catalogue
from rules.regions import Region, keeps_a_list


@dataclass(frozen=True)
class Whereabouts:
    """Anyone can claim anything here, so a claim that lowers a price brings the card check."""

    country: str | None = None  # by their network address
    opted_out: bool = False
    card_from: str | None = None
    card_was_seen: bool = False  # we refused it, so its country is not just their word


@dataclass(frozen=True)
class Placement:
    region: Region
    country: str | None = None  # that its prices are shown for
    # It is not where they are, so even an undiscounted price may be under their own.
    by_hand: bool = False


def place(shop: Catalogue, who: Whereabouts) -> Placement:
    own = Placement(shop.region_for(who.country), who.country)
    any_card = Placement(shop.standard) if shop.is_discounted(own.region) else own
    if who.opted_out:
        return any_card
    if who.card_from is None:
        return own
    named = shop.region_for(who.card_from)
    if named is own.region:
        return Placement(named, who.card_from)
    if shop.is_discounted(named):
        is_no_cheaper = own is not any_card and shop.dearness(named) >= shop.dearness(own.region)
        if named.can_be_chosen or who.card_was_seen or is_no_cheaper:
            return Placement(named, who.card_from, by_hand=True)
        if own is not any_card and not keeps_a_list(own.region.slug):
            return own  # which their card passes
        named = shop.standard
    if shop.dearness(named) < shop.dearness(any_card.region):
        return Placement(named, who.card_from, by_hand=True)
    return any_card


def place_in(shop: Catalogue, region: Region, who: Whereabouts) -> Placement:
    """For a region that staff have picked, or that an earlier order or a waitlist place had."""
    usual = shop.region_for(who.country), for_any_card(shop, who).region
    by_hand = who.country is not None and region not in usual
    return Placement(region, who.card_from or who.country, by_hand)


def for_any_card(shop: Catalogue, who: Whereabouts) -> Placement:
    return place(shop, Whereabouts(who.country, opted_out=True))


def naming_a_country_can_help(shop: Catalogue, who: Whereabouts) -> bool:
    own = shop.region_for(who.country)
    if (
        who.card_from
        or shop.is_discounted(own)
        or shop.dearness(own) > shop.dearness(shop.standard)
    ):
        return True
    groups = shop.price_groups
    return any(region.can_be_chosen and shop.is_discounted(region) for region, _ in groups)
