"""The product under which staff issue a gift card."""

from rules.actors import Actor
from rules.codes import random_code
from rules.products import Product
from services.catalogue import catalogue


def find_or_add(actor: Actor) -> Product:
    """If the shop sells no gift card, one is added that is not on sale."""
    products = catalogue.current().products
    if found := next((each for each in products.values() if each.kind.is_money), None):
        return found
    slug = "gift-card" if "gift-card" not in products else f"gift-card-{random_code(4)}"
    entry = {"kind": "gift_card", "name": "Gift card", "price": 50, "on_sale": False}
    catalogue.apply({"products": {slug: entry}}, actor, "Added a gift card, not on sale")
    return catalogue.current().products[slug]
