"""Shops that an earlier release wrote."""

import json
import zipfile
from datetime import datetime

import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from gateways import pg_tools
from models import Order
from models.database import db
from tests.support.clients import SellersApp
from tests.support.world import ROOT, World

WRITTEN = ROOT / "tests" / "formats" / "format-1"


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


def _engine_of(folder, url):
    url = url.replace("postgresql:", "postgresql+psycopg:") if url else None
    return sa.create_engine(url or f"sqlite:///{folder}/shop.sqlite3")


def run_in(folder, url, statements):
    with (engine := _engine_of(folder, url)).begin() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)
    engine.dispose()


def rows_in(folder, url):
    """Each table's rows, through the types that the database itself declares."""
    engine, tables = _engine_of(folder, url), sa.MetaData()
    tables.reflect(
        engine,
        only=lambda name, _: name not in ("alembic_version", "counters", "pulses", "last_seen"),
    )
    with engine.connect() as connection:
        found = {
            name: connection.execute(table.select().order_by(*table.primary_key)).mappings().all()
            for name, table in tables.tables.items()
        }
    engine.dispose()
    return found


# What a migration moved on purpose. `nothing_is_lost`, or a test of its own, follows each.
MOVED = {
    "attempts": {"next_check_at"},
    "codes": {"state"},
    "lines": {"title", "pass_code", "barcode", "granted_at", "voided_at", "refunded", "credited"},
    "orders": {"address_digest"},
    "payments": {"dispute", "dispute_seen", "tax"},
    "products": {"price", "fixed_prices", "credits", "valid_days"},
    "refunds": {"unassigned", "mended_at", "state"},
}


def nothing_is_lost(shop):
    before, after = shop.before, shop.after
    for table in before.keys() - {"wallets", "credits"}:
        added = len(after[table]) - len(before[table])
        assert added == 0 or table == "refunds", table
        for old, new in zip(before[table], after[table], strict=False):
            kept = old.keys() - MOVED.get(table, set())
            assert {name: new[name] for name in kept} == {name: old[name] for name in kept}, table
    _moved_columns_are_in_their_new_homes(before, after)
    with shop.app.app_context(), db.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Order.metadata) == []
    assert shop.audit() == []


def _moved_columns_are_in_their_new_homes(before, after):
    def columns(rows, names):
        return [tuple(row[name] for name in names.split()) for row in rows]

    taxes = (
        it["stripe_tax"] and it["stripe_tax"]["by_code"][""]["tax"] for it in after["payments"]
    )
    assert list(taxes) == [payment["tax"] for payment in before["payments"]]
    sold = "price fixed_prices credits valid_days"
    assert columns(after["variants"], f"product_id {sold}") == columns(
        before["products"], f"id {sold}"
    )
    assert columns(after["orders"], "network_digest") == columns(before["orders"], "address_digest")
    counted = {"reserved": (1, 1, 0), "redeemed": (1, 1, 1)}
    assert columns(after["codes"], "uses taken redeemed") == [
        counted.get(code["state"], (1, 0, 0)) for code in before["codes"]
    ]
    assert {(it["currency"], it["rate"], it["rate_base"]) for it in after["orders"]} == {
        ("GBP", None, None),
        ("INR", "120", "GBP"),
    }
    granted = [line for line in before["lines"] if line["granted_at"]]
    own = after["grants"][: len(granted)]
    assert columns(own, "line_id barcode valid_from revoked_at") == columns(
        granted, "id barcode granted_at voided_at"
    )
    assert [each["code"] for each in own if each["kind"] == "pass"] == [
        line["pass_code"] for line in granted if line["pass_code"]
    ]
    grants = {grant["id"]: grant for grant in after["grants"]}
    for wallet, balance in zip(before["wallets"], after["balances"], strict=True):
        states = [each["state"] for each in before["credits"] if each["wallet_id"] == wallet["id"]]
        assert columns([grants[balance["grant_id"]]], "line_id code valid_until") == columns(
            [wallet], "line_id code expires_at"
        )
        assert columns([balance], "classes issued balance") == [
            (wallet["classes"], len(states), states.count("available"))
        ]
    for old, new in zip(before["refunds"], after["refunds"], strict=False):
        is_replaced = old["mended_at"] or (old["state"], new["state"]) == ("failed", "unneeded")
        assert new["state"] == ("unneeded" if is_replaced else old["state"])
