"""A shop that the first release wrote opens whole, and goes on selling.

`format-1/write.py` made the files, with that release's own code. They must never be remade.
"""

import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa

from models import migrate
from rules.errors import NotSetUp
from tests.support.clients import PACK
from tests.support.old_shops import nothing_is_lost, rows_in, unpack
from tests.support.studio import drop_in
from tests.support.world import MINUTE, PASSWORD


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
        assert len(shop.before["orders"]) == 16
        for name, order in shop.orders.items():
            assert order.items() <= shop.api.order(order).items(), name
        was, now = shop.known["imported_roster"], shop.api.roster("wheel-april")
        assert was["arrived"] == now["arrived"]
        for seat, same in zip(was["seats"], now["seats"], strict=True):
            assert seat.items() <= same.items()
        its_people_and_links_still_work(shop)
        what_was_under_way_is_finished(shop)
        its_disputes_are_read_again(shop)
        assert shop.api.checkout(drop_in(), code=shop.known["credit_code"])["status"] == "paid"
        assert shop.buy(PACK)["status"] == "paid"
        assert shop.audit(stripe=True) == []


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
    assert sorted(shop.mail.news) == sorted(
        [
            f"A refund of £15 (order {ids['refund queued']})",
            f"Your order is confirmed (order {ids['mail queued']})",
            f"Your order is confirmed (order {ids['pending']})",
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
        assert "A dispute has left £20 with the shop after all" in page.text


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
