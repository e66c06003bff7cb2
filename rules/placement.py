"""Which region's prices a visitor gets."""

from dataclasses import dataclass

from rules.catalogue import Catalogue
from rules.regions import DISCOUNTED_BELOW, Region, takes_only_own_cards


@dataclass(frozen=True)
class Whereabouts:
    """What we know or are told of a visitor.

    It can be false, so any claim that lowers a price brings the card check.
    """

    country: str | None = None  # by their IP address
    opted_out: bool = False
    card_from: str | None = None
    card_was_seen: bool = False  # we refused it, so its country is not just their word


@dataclass(frozen=True)
class Placement:
    region: Region
    country: str | None = None  # that its prices are shown for
    # Its prices may be under their own region's even with no discount, so they need the card check.
    chosen_by_visitor: bool = False


def place(shop: Catalogue, who: Whereabouts) -> Placement:
    own = Placement(shop.region_for(who.country), who.country)
    has_discount = shop.is_discounted(own.region)
    # Where some prices are well above standard, leaving for standard needs the check too.
    is_mixed = shop.has_dearer(own.region, shop.standard, beyond=1 / DISCOUNTED_BELOW)
    opted_out = Placement(shop.standard, chosen_by_visitor=is_mixed) if has_discount else own
    if who.opted_out:
        return opted_out
    if who.card_from is None:
        return own
    named = shop.region_for(who.card_from)
    if named is own.region:
        return Placement(named, who.card_from)
    if shop.is_discounted(named):
        is_dearer = has_discount and shop.has_dearer(named, own.region)
        if named.can_be_chosen or who.card_was_seen or is_dearer:
            return Placement(named, who.card_from, chosen_by_visitor=True)
        if has_discount and not takes_only_own_cards(own.region.slug):
            return own  # their card passes that region's check
        named = shop.standard
    if shop.has_dearer(opted_out.region, named):
        return Placement(named, who.card_from, chosen_by_visitor=True)
    return opted_out


def place_in(shop: Catalogue, region: Region, who: Whereabouts) -> Placement:
    """For a region that staff have picked, or that an earlier order or a waitlist place had."""
    opted_out = for_any_card(shop, who)
    chosen_by_visitor = who.country is not None and region is not shop.region_for(who.country)
    if region is opted_out.region:
        chosen_by_visitor = opted_out.chosen_by_visitor
    return Placement(region, who.card_from or who.country, chosen_by_visitor)


def for_any_card(shop: Catalogue, who: Whereabouts) -> Placement:
    return place(shop, Whereabouts(who.country, opted_out=True))


def naming_a_country_can_help(shop: Catalogue, who: Whereabouts) -> bool:
    own = shop.region_for(who.country)
    if who.card_from or shop.is_discounted(own) or shop.has_dearer(own, shop.standard):
        return True
    groups = shop.price_groups
    return any(region.can_be_chosen and shop.is_discounted(region) for region, _ in groups)
