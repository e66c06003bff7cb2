"""The shop as it stands, written as a catalogue file would have it, for a form to start from."""

from typing import Any

from rules.catalogue import Catalogue
from rules.catalogue_file import ECB
from rules.money import to_major
from rules.parity import Parity
from rules.products import Product, Variant
from rules.regions import Region


def entry_of_shop(shop: Catalogue) -> dict[str, Any]:
    return {
        "name": shop.name,
        "currency": shop.currency,
        "timezone": shop.timezone.key,
        "country": shop.country,
        "seller": shop.seller,
        "cancel_hours": shop.cancel_hours,
        "cancel_gives": shop.cancel_gives,
        "tax_rate": shop.tax_rate,
        "local_methods": list(shop.local_methods),
    }


def entry_of_region(shop: Catalogue, region: Region) -> dict[str, Any]:
    return {
        "name": region.name,
        "countries": list(region.countries),
        "currency": region.currency,
        "rate": ECB if region.follows_ecb else region.rate,
        "can_be_chosen": region.can_be_chosen,
        "factor": region.factor,
        "step": to_major(region.step, shop.currency),
        "round_to": to_major(region.round_to, region.currency),
        "local_methods": list(region.local_methods),
    }


def entry_of_parity(parity: Parity) -> dict[str, Any]:
    entry = {name: value for name, value in vars(parity).items() if name != "left_out"}
    return entry | {
        "except": list(parity.left_out),
        "factors": dict(sorted(parity.factors.items())),
    }


def entry_of_product(shop: Catalogue, product: Product) -> dict[str, Any]:
    entry = {
        name: value
        for name, value in vars(product).items()
        if name not in ("slug", "variants", "pictures", "sample")
    }
    default, *others = product.variants
    listed = [each for each in others if each.on_sale]
    return entry | {
        **_prices(shop, default),
        "variant_name": default.name,
        "credits": default.credits,
        "valid_days": default.valid_days,
        "licence": default.activations and {"activations": default.activations},
        "variants": {it.slug: entry_of_variant(shop, it) for it in listed if not it.is_add_on},
        "add_ons": {it.slug: entry_of_variant(shop, it) for it in listed if it.is_add_on},
    }


def entry_of_variant(shop: Catalogue, variant: Variant) -> dict[str, Any]:
    entry = {"name": variant.name, **_prices(shop, variant)}
    if variant.is_add_on:
        return entry | {"required": variant.required}
    terms = {
        key: getattr(variant, key) for key in ("limit", "credits", "valid_days", "activations")
    }
    return entry | terms | {"from": variant.on_sale_from, "until": variant.on_sale_until}


def _prices(shop: Catalogue, variant: Variant) -> dict[str, Any]:
    fixed = variant.fixed_prices.items()
    return {
        "price": to_major(variant.price, shop.currency),
        "prices": {slug: to_major(amount, shop.regions[slug].currency) for slug, amount in fixed},
    }
