"""Wrote the `eventful` files beside it: a shop in which money has gone back in every way.

Like `write.py`, it runs only on the code of commit 6650785, with that commit's requirements.
"""

import json
import tempfile
from pathlib import Path

from gateways import clock
from sandbox.server import Sandbox
from services.upkeep import backups
from tests.support.clients import PACK, seats
from tests.support.databases import Postgres
from tests.support.mailbox import Mailbox
from tests.support.stripe_side import INDIA, REFUND_FAILS
from tests.support.studio import COURSE, FIRST, SECOND, THIRD, drop_in, studio
from tests.support.world import DAY, HOUR, MINUTE, Rig, World

HERE = Path(__file__).parent
THREE = {"product": "three-pack"}


def page_of(order):
    return f"/staff/orders/{order['id']}"


def settle_down(world):
    for seconds in (MINUTE, HOUR):
        world.finish()
        world.wait(seconds)
    world.finish()


def code_of(world, order):
    return world.visitor().get(order["url"]).text_of(".wallet")


def cancel_own(world, order, index):
    world.visitor().fill_in(
        f"{order['url']}/passes/{order['passes'][index]}/change", "[name=cancel]"
    )


def money(world, staff):
    orders = {name: world.buy(PACK, card=REFUND_FAILS) for name in ("repaid", "resent", "failed")}
    orders |= {name: world.buy(seats(2)) for name in ("goodwill", "unmatched", "gone at Stripe")}
    orders |= {"won back": world.buy(PACK)}
    world.wait(2 * DAY)
    for name in ("repaid", "resent", "failed"):
        world.api.refund(orders[name])
    for name, amount in {"goodwill": 1000, "unmatched": 4500, "gone at Stripe": 9000}.items():
        world.stripe.refund_in_dashboard(orders[name]["page"], amount=amount)
    world.stripe.dispute(orders["won back"]["page"], "lost")
    settle_down(world)
    world.stripe.dispute(orders["won back"]["page"], "won")
    staff.fill_in(
        page_of(orders["repaid"]), "form[action*='/refunds/']:not([action$=again]) button"
    )
    staff.fill_in(page_of(orders["goodwill"]), "form[action*='/refunds/'] button")
    world.wait(MINUTE)
    staff.fill_in(page_of(orders["resent"]), "form[action$=again] button")
    orders["owed too much"] = twice = world.buy(PACK, card=REFUND_FAILS)
    world.stripe.refund_in_dashboard(twice["page"], amount=500)
    settle_down(world)
    staff.fill_in(page_of(twice), "form[action*='/refunds/']:not([action$=again]) button")
    world.api.refund(twice)
    refused = world.api.checkout(PACK, country="IN", method="upi")
    world.stripe.session(refused["checkout_url"])["amount_total"] += 100
    world.stripe.pay(refused["checkout_url"], INDIA, method="upi")
    settle_down(world)
    return orders | {"refused": refused}


def credits(world):
    orders = {name: world.buy(THREE) for name in ("pack", "pack refunded", "pack lost")}
    codes = {name: code_of(world, order) for name, order in orders.items()}
    for name, code in codes.items():
        orders[f"on {name}"] = world.api.checkout(drop_in(1, THIRD), code=code)
    world.api.refund(orders["pack refunded"])
    world.stripe.dispute(orders["pack lost"]["page"], "lost")
    orders["exchanged"] = world.buy(drop_in(2, SECOND))
    cancel_own(world, orders["exchanged"], 0)
    codes["exchanged"] = code_of(world, orders["exchanged"])
    settle_down(world)
    return orders, codes


def classes(world, staff):
    visitor = world.visitor()
    page = visitor.check_out(visitor.book(1, COURSE[0]), **{f"{COURSE[0]}-0-accept-0": "on"})
    world.stripe.pay(page.location)
    world.finish()
    orders = {"course": world.order_at(page.location), "moved": world.buy(drop_in())}
    world.api.post(f"/dates/{COURSE[0]}/cancel")
    moved = orders["moved"]
    visitor.fill_in(f"{moved['url']}/passes/{moved['passes'][0]}/change", date=SECOND)
    world.api.scan(moved["passes"][0], SECOND)
    walk_in = staff.fill_in(f"/door/{FIRST}/walk-in", "[value=cash]", name="Walker")
    orders["walk-in"] = {"id": walk_in.url.rpartition("/")[2]}
    link = world.api.link(PACK, email="stranger@example.com")
    staff.fill_in(page_of(link), email="stranger@example.com")
    world.work()
    stranger = visitor.fill_in(link["url"], "button[name=method]").location
    staff.fill_in(page_of(link), email="real@example.com")
    world.stripe.pay(visitor.fill_in(world.api.order(link)["url"], "button[name=method]").location)
    settle_down(world)
    return orders | {"corrected": link}, world.stripe.session(stranger)["id"]


def write(world, name):
    document = studio()
    document["shop"]["cancel_gives"] = "credit"
    document["products"]["drop-in"]["repeats"][0]["capacity"] = 6
    world.load(document)
    staff = world.staff()
    orders = money(world, staff)
    more, codes = credits(world)
    yet_more, strangers_session = classes(world, staff)
    orders |= more | yet_more
    orders["in checkout"] = world.api.checkout(drop_in(), seats(), code=codes["pack"])
    document["products"]["beginners"]["waivers"] = ["I accept that kilns are very hot."]
    document["products"]["three-pack"]["credits"] = 10
    world.load(document)
    with world.app.app_context():
        backups.back_up(HERE / f"eventful-{name}.zip")
    known = {
        "now": clock.now().isoformat(),
        "api_key": world.api.headers["Authorization"].split()[1],
        "owner_cookie": staff.cookie("holdfirst").value,
        "codes": codes,
        "strangers_session": strangers_session,
        "orders": {name: world.api.order(order) for name, order in orders.items()},
        "stripe": {"objects": world.stripe.account.objects, "hidden": world.stripe.account.hidden},
    }
    (HERE / f"eventful-{name}.json").write_text(json.dumps(known) + "\n")


if __name__ == "__main__":
    sandbox = Sandbox()
    sandbox.start()
    with Mailbox() as mailbox, Postgres() as postgres:
        for name, url in {"sqlite": None, "postgresql": postgres.new_database()}.items():
            with (
                tempfile.TemporaryDirectory() as folder,
                Rig(Path(folder), url, sandbox, mailbox) as rig,
                World(rig) as world,
            ):
                write(world, name)
