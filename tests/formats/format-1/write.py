"""Wrote the files beside it. It runs on the code of commit 6650785, and on no other:

mkdir build/old && git archive 6650785 | tar -x -C build/old
PYTHONPATH=build/old .venv/bin/python tests/formats/format-1/write.py
"""

import json
import tempfile
from io import BytesIO
from pathlib import Path

from gateways import clock
from rules.booking_columns import find_table
from rules.sheets import read_sheets
from sandbox.server import Sandbox
from services.classes import imports
from services.shop import dates
from services.upkeep import backups
from tests.support.clients import PACK, seats
from tests.support.databases import Postgres
from tests.support.mailbox import Mailbox
from tests.support.stripe_side import INDIA, US
from tests.support.studio import drop_in, studio
from tests.support.world import MINUTE, ROOT, Rig, World

HERE = Path(__file__).parent


def finished_orders(world):
    orders = {
        "paid": world.buy(seats(2, names=["Zoë", "आशा"]), PACK, reference="user-7"),
        "regional": world.buy(PACK, country="IN", card=INDIA),
        "part refunded": world.buy(seats(2), code=world.api.issue_code(percent=10)),
        "refused": world.buy(PACK, country="IN", card=US),
        "pack": world.buy({"product": "three-pack"}),
    }
    world.api.refund(orders["part refunded"], passes=orders["part refunded"]["passes"][:1])
    code = world.visitor().get(orders["pack"]["url"]).text_of(".wallet")
    orders["on credit"] = world.api.checkout(drop_in(), code=code)
    for name, outcome in {"open": None, "lost": "lost", "won": "won"}.items():
        orders[f"dispute {name}"] = order = world.buy(seats(1, "interview-march"))
        world.stripe.dispute(order["page"], outcome)
    with world.app.app_context():
        table = find_table(read_sheets((ROOT / "examples/imports/spreadsheet.csv").read_bytes()))
        imports.carry_out(imports.plan(dates.get("wheel-april"), table), "tests")
    world.finish()
    world.wait(MINUTE)
    return orders, code


def unfinished_orders(world):
    """The worker gets no turn after these, so an email and a refund stay queued."""
    orders = {"refund queued": world.buy(PACK), "mail queued": world.api.checkout(PACK)}
    world.api.refund(orders["refund queued"])
    world.stripe.pay(orders["mail queued"]["checkout_url"])
    world.stripe.deliver_events()
    return orders | {"pending": world.api.checkout(seats(), code=world.api.issue_code(percent=20))}


def write(world, name):
    world.load(studio())
    owner = world.staff()
    world.staff("door")
    owner.fill_in(
        "/staff/catalogue/products/numerical-pack/files", file=(BytesIO(b"%PDF"), "papers.pdf")
    )
    orders, credit_code = finished_orders(world)
    orders |= unfinished_orders(world)
    with world.app.app_context():
        backups.back_up(HERE / f"{name}.zip")
    known = {
        "now": clock.now().isoformat(),
        "api_key": world.api.headers["Authorization"].split()[1],
        "owner_cookie": owner.cookie("holdfirst").value,
        "credit_code": credit_code,
        "orders": {name: world.api.order(order) for name, order in orders.items()},
        "imported_roster": world.api.roster("wheel-april"),
        "stripe": {"objects": world.stripe.account.objects, "hidden": world.stripe.account.hidden},
    }
    (HERE / f"{name}.json").write_text(json.dumps(known) + "\n")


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
