"""A shop that the first release wrote opens whole, and goes on selling.

`format-1/write.py` made the files, with that release's own code. They must never be remade.
"""

import json
import sqlite3
import zipfile
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from gateways import pg_tools
from models import Order, migrate
from models.database import db
from rules.errors import NotSetUp
from services.upkeep import backups
from tests.support.clients import PACK, SellersApp
from tests.support.studio import drop_in
from tests.support.world import MINUTE, PASSWORD, Rig, World

WRITTEN = Path(__file__).parent / "format-1"
# What a migration moved on purpose. The tests on disputes below follow it.
MOVED = {
    "payments": {"dispute", "dispute_seen"},
    "attempts": {"next_check_at"},
    "orders": {"address_digest"},
    "products": {"price", "fixed_prices", "credits", "valid_days"},
}


class OldShop(World):
    def __enter__(self):
        self.connect()
        self.known = json.loads((WRITTEN / f"{self.source}.json").read_text())
        self.orders = self.known["orders"]
        self.stripe.account.objects.update(self.known["stripe"]["objects"])
        self.stripe.account.hidden.update(self.known["stripe"]["hidden"])
        self.set_clock(datetime.fromisoformat(self.known["now"]))
        self.api = SellersApp(self.app, self.known["api_key"])
        return self

    def page_of(self, name):
        sessions = self.stripe.account.all("checkout.session")
        return next(
            s["id"] for s in sessions if s["client_reference_id"] == self.orders[name]["id"]
        )


def unpack(source, folder, url):
    """The data folder and the database, as the old release left them."""
    with zipfile.ZipFile(WRITTEN / f"{source}.zip") as archive:
        archive.extractall(folder)
    if url:
        pg_tools.restore(sa.make_url(url), folder / "shop.pgdump")


def rows_in(folder, url):
    """Each table's rows, through the types that the database itself declares."""
    url = url.replace("postgresql:", "postgresql+psycopg:") if url else None
    engine, tables = sa.create_engine(url or f"sqlite:///{folder}/shop.sqlite3"), sa.MetaData()
    tables.reflect(
        engine,
        only=lambda name, _: name not in ("alembic_version", "counters", "pulses", "last_seen"),
    )
    with engine.connect() as connection:
        found = {
            name: connection.execute(table.select().order_by(table.c.id)).mappings().all()
            for name, table in tables.tables.items()
        }
    engine.dispose()
    return found


@pytest.fixture
def open_old_shop(tmp_path, request, sandbox, mailbox):
    def database(kind):
        return request.getfixturevalue("postgres").new_database() if kind == "postgresql" else None

    @contextmanager
    def opened(source, restored_into=None):
        folder, url = tmp_path / "old", database(source)
        unpack(source, folder, url)
        before = rows_in(folder, url)
        if restored_into:
            folder, url = tmp_path / "new", database(restored_into)
        with Rig(folder, url, sandbox, mailbox) as rig:
            if restored_into:
                with rig.app.app_context():
                    backups.restore(WRITTEN / f"{source}.zip")
        with Rig(folder, url, sandbox, mailbox) as rig:  # again, to read the restored secret key
            shop = OldShop(rig)
            shop.source, shop.before, shop.after = source, before, rows_in(folder, url)
            with shop:
                yield shop

    return opened


@pytest.mark.parametrize(
    ("source", "restored_into"),
    [
        ("sqlite", None),
        ("postgresql", None),
        ("sqlite", "sqlite"),
        ("sqlite", "postgresql"),
        ("postgresql", "postgresql"),
    ],
)
def test_the_shop_opens_whole_finishes_its_work_and_passes_the_audit(
    open_old_shop, source, restored_into
):
    with open_old_shop(source, restored_into) as shop:
        nothing_is_lost(shop)
        its_people_and_links_still_work(shop)
        what_was_under_way_is_finished(shop)
        its_disputes_are_read_again(shop)
        assert shop.api.checkout(drop_in(), code=shop.known["credit_code"])["status"] == "paid"
        assert shop.buy(PACK)["status"] == "paid"
        assert shop.audit(stripe=True) == []


def nothing_is_lost(shop):
    assert len(shop.before["orders"]) == 16
    for table, rows in shop.before.items():
        for old, new in zip(rows, shop.after[table], strict=True):
            kept = old.keys() - MOVED.get(table, set())
            assert {name: new[name] for name in kept} == {name: old[name] for name in kept}, table
    with shop.app.app_context(), db.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Order.metadata) == []
    for name, order in shop.orders.items():
        assert order.items() <= shop.api.order(order).items(), name
    assert shop.api.roster("wheel-april") == shop.known["imported_roster"]
    assert shop.audit() == []


def its_people_and_links_still_work(shop):
    owner, door, buyer = shop.visitor(), shop.visitor(), shop.visitor()
    owner.client.set_cookie("holdfirst", shop.known["owner_cookie"])
    for order in shop.orders.values():
        assert order["id"] in owner.get(f"/staff/orders/{order['id']}").text_of("h1")
        assert order["id"] in buyer.get(order["url"]).text
    door.fill_in("/staff/login", email="door@shop.example", password=PASSWORD)
    assert (door.get("/door").url, door.get("/staff/orders").status) == ("/door", 403)
    download = buyer.get(shop.orders["paid"]["url"]).html.select_one(".downloads a")["href"]
    assert buyer.get(download).response.data == b"%PDF"
    assert shop.api.scan(shop.orders["paid"]["passes"][0]) == "admitted"


def what_was_under_way_is_finished(shop):
    shop.stripe.pay(shop.orders["pending"]["checkout_url"])
    shop.finish()
    shop.wait(MINUTE)
    ids = {name: order["id"] for name, order in shop.orders.items()}
    assert sorted(shop.mail.subjects) == sorted(
        [
            f"A refund of £15 (order {ids['refund queued']})",
            f"Your order {ids['mail queued']} is confirmed",
            f"Your order {ids['pending']} is confirmed",
        ]
    )


def its_disputes_are_read_again(shop):
    ids = [dispute["id"] for dispute in shop.stripe.account.all("dispute")]
    columns = "stripe_id, status, amount, needs_staff"
    assert shop.sql(f"SELECT {columns} FROM disputes ORDER BY id") == [
        (ids[0], "open", 2000, True),
        (ids[1], "lost", 2000, True),
        (ids[2], "won", 2000, False),
    ]
    assert shop.sql("SELECT 1 FROM attempts WHERE next_check_at IS NOT NULL") == []


def test_a_second_dispute_that_the_old_release_missed_ends_access(open_old_shop):
    with open_old_shop("sqlite") as shop:
        shop.stripe.dispute(shop.page_of("dispute won"), "lost", another=True)
        shop.stripe.drop_events()
        shop.work()
        assert shop.api.outcome(shop.orders["dispute won"]) == "refunded"
        assert shop.audit(stripe=True) == []


def test_staff_hear_of_an_order_that_the_old_release_voided_for_a_blocked_dispute(open_old_shop):
    with open_old_shop("sqlite") as shop:
        blocked = {
            "status": "prevented",
            "payment_method_details": {"card": {"case_type": "block"}},
        }
        shop.stripe.account.all("dispute")[1].update(blocked)
        shop.work()
        page = shop.staff("staff").get(f"/staff/orders/{shop.orders['dispute lost']['id']}")
        assert "Refund the buyer in Stripe's dashboard, or book them again" in page.text


def test_a_migration_first_saves_a_private_copy_of_a_sqlite_database(open_old_shop, tmp_path):
    with open_old_shop("sqlite") as shop:
        [copy] = (tmp_path / "old").glob("shop.sqlite3.*")
    assert (copy.name, copy.stat().st_mode & 0o077) == ("shop.sqlite3.at-0001", 0)
    (tmp_path / "back").mkdir()
    with closing(sqlite3.connect(copy.rename(tmp_path / "back" / "shop.sqlite3"))) as saved:
        assert saved.execute("SELECT * FROM alembic_version").fetchall() == [("0001",)]
    assert rows_in(tmp_path / "back", None) == shop.before


def test_a_database_that_cannot_be_copied_is_left_as_it_is(tmp_path):
    unpack("sqlite", tmp_path, None)
    (tmp_path / "shop.sqlite3.at-0001" / "in the way").mkdir(parents=True)
    before = rows_in(tmp_path, None)
    engine = sa.create_engine(f"sqlite:///{tmp_path}/shop.sqlite3", isolation_level="AUTOCOMMIT")
    with pytest.raises(NotSetUp, match="was not upgraded"):
        migrate.upgrade(engine)
    engine.dispose()
    assert rows_in(tmp_path, None) == before
