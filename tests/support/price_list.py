from rules.catalogue_file import parse_toml
from tests.support.clients import seats
from tests.support.world import ROOT

MARCH, APRIL, PARTY = (f"family-{name}" for name in ("march", "april", "party"))
HAND = "Which hand do you lead with?"
APP, BUNDLE, GIFT = ({"product": slug} for slug in ("glaze-app", "everything", "gift"))


def price_list():
    return parse_toml((ROOT / "examples" / "price-list.toml").read_bytes())


def family(count=1, date=MARCH, **more):
    return seats(count, date, **more)


def change(world, slug, **changes):
    world.load({"products": {slug: price_list()["products"][slug] | changes}})


def gift_card(world, **item):
    """The code of one that has been bought, and its order."""
    order = world.buy(GIFT | item, email="giver@example.com")
    return order["gift_cards"][0], order


def balance(world, code):
    return world.api.get(f"/gift-cards/{code}").json["balance"]


def licence(world, action, key, device=None, product="glaze-app"):
    """With no API key."""
    body = {"key": key, "product": product} | ({"device": device} if device else {})
    return world.app.test_client().post(f"/api/v1/licences/{action}", json=body)


def hands(count, date=MARCH):
    """The answers that its seats need, as a cart's fields."""
    return {f"{date}-{number}-ask-0": "Left" for number in range(count)}


def credit_for(world, order):
    world.visitor().fill_in(f"{order['url']}/passes/{order['passes'][0]}/change", "[name=cancel]")
    return world.sql("SELECT code FROM grants WHERE kind = 'credits' ORDER BY id")[-1][0]
