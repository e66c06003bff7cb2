from datetime import UTC, datetime

import sqlalchemy as sa

from gateways import clock
from models import Order
from models.database import db, transaction
from rules.catalogue_file import parse_toml
from sandbox import customers
from tests.support.price_list import price_list
from tests.support.stripe_side import UK
from tests.support.studio import studio
from tests.support.world import DAY, ROOT

SAVED_THEN_DECLINED = "4000 0000 0000 0341"
ASKS_AGAIN = "4000 0027 6000 3184"
CHARGE = "POST /v1/payment_intents$"


def memberships():
    return parse_toml((ROOT / "examples" / "memberships.toml").read_bytes())


def load_memberships(world):
    """With a drop-in on each Tuesday and Thursday from the day that tests begin."""
    document = studio()
    document["products"]["drop-in"]["repeats"][0] |= {
        "from": "2030-01-15",
        "weekdays": ["tue", "thu"],
        "capacity": 3,
    }
    document["products"] |= {"glaze-app": price_list()["products"]["glaze-app"]}
    document["products"] |= memberships()["products"]
    world.load(document)


def change_plan(world, slug, **changes):
    world.load({"products": {slug: memberships()["products"][slug] | changes}})


def on(day):
    return f"drop-in-2030-{day}"


class Member:
    def __init__(self, world, plan="club", card=UK, email="buyer@example.com", **body):
        self.world, self.email = world, email
        item = {"product": plan} if isinstance(plan, str) else plan
        self.order = world.buy(item, card=card, email=email, **body)
        self.id, self.url = self.order["membership"], f"{self.order['url']}/membership"
        self.staff_url = f"/staff/members/{self.id}"

    @property
    def now(self):
        found = self.world.api.get(f"/memberships?email={self.email}").json["memberships"]
        return next(each for each in found if each["id"] == self.id)

    @property
    def standing(self):
        return self.now["status"], self.now["paid_until"][:10]

    @property
    def paid_until(self):
        return datetime.fromisoformat(self.now["paid_until"])

    @property
    def products(self):
        return self.world.api.get(f"/entitlements?email={self.email}").json["products"]

    @property
    def page(self):
        return self.world.visitor().get(self.url)

    def cancel(self):
        return self.world.visitor().fill_in(f"{self.url}/cancel")

    def press(self, button, **typed):
        return self.world.visitor().fill_in(self.url, button, **typed)

    def choose(self, words, browser=None, url=None):
        """The plan whose label has these words."""
        browser = browser or self.world.visitor()
        page = browser.get(url or f"{self.url}/plan")
        [label] = (each for each in page.html.select("label.tick") if words in each.text)
        return browser.press(page, "main form .primary", plan=label.input["value"])

    def open_link(self):
        """Stripe's page for the renewal that waits."""
        browser = self.world.visitor()
        link = browser.get(self.page.html.select_one("#membership a.primary")["href"])
        return browser.press(link, "button[name=method]").location

    def pay_link(self, card=UK):
        self.world.stripe.pay(self.open_link(), card)
        self.world.finish()

    def new_card(self, card):
        back = self.world.stripe.pay(self.press("#change-card").location, card)
        return self.world.visitor().get(back)


def go_to(world, day, hour=12, year=2030):
    """With the worker stopped meanwhile."""
    month, number = map(int, day.split("-"))
    world.set_clock(datetime(year, month, number, hour, tzinfo=UTC))
    world.finish()


def live_until(world, day):
    """A day at a time."""
    while f"{clock.now():%m-%d}" != day:
        world.skip(DAY)
        world.finish()


def charges(world):
    """The day and the outcome of every payment at Stripe."""
    return [
        (f"{datetime.fromtimestamp(each['created'], UTC):%m-%d}", each["status"])
        for each in world.stripe.account.all("payment_intent")
    ]


def taken(world):
    intents = world.stripe.account.all("payment_intent")
    return [each["amount_received"] for each in intents if each["amount_received"]]


def saved_cards(world):
    methods = world.stripe.account.all("payment_method")
    return [each["card"]["last4"] for each in methods if each["customer"]]


def bank(world, **changes):
    """What the bank of every saved card does from now on."""
    for method in world.stripe.account.all("payment_method"):
        customers.change_card(world.stripe.account, method, **changes)


def subjects(world, since=0):
    return [each.partition(":")[0].partition(" (")[0] for each in world.mail.subjects[since:]]


def back_up(world):
    """Returns a function that puts every row back as it is now."""
    tables = Order.metadata.sorted_tables
    with world.app.app_context():
        rows = {
            table: [
                dict(row)
                for row in db.session.execute(
                    sa.select(table).order_by(*table.primary_key)
                ).mappings()
            ]
            for table in tables
        }

    def restore():
        with world.app.app_context(), transaction():
            for table in reversed(tables):
                db.session.execute(table.delete())
            for table in (table for table in tables if rows[table]):
                db.session.execute(table.insert(), rows[table])

    return restore
