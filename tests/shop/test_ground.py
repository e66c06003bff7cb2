import socket
from contextlib import suppress

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from pytest_socket import SocketConnectBlockedError
from sqlalchemy.exc import IntegrityError

from models import Order, Series
from models.database import db, transaction
from models.inserts import insert
from models.states import OrderState
from rules.errors import SoldOut
from services import context
from tests.support.clients import PACK, address_for


def test_the_migrations_make_the_tables_that_the_models_describe(world):
    with world.app.app_context(), db.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Order.metadata) == []


def test_the_database_itself_refuses_to_oversell(world):
    with pytest.raises(IntegrityError, match="not_oversold"):
        world.sql("UPDATE dates SET taken = capacity + 1")


def test_stripe_cannot_be_called_inside_a_transaction(world):
    with world.app.app_context(), transaction(), pytest.raises(RuntimeError, match="never called"):
        context.stripe()


@pytest.mark.parametrize(
    "write",
    [
        lambda order: db.session.execute(Order.__table__.delete()),
        lambda order: db.session.execute(sa.text("UPDATE orders SET name = 'x'")),
        lambda order: db.session.execute(
            sa.text("WITH a AS (SELECT 1) UPDATE orders SET name = 'x'")
        ),
        lambda order: db.session.connection().exec_driver_sql("\n update orders set name = 'x'"),
        lambda order: setattr(order, "name", "x"),
        lambda order: order.lines.pop(),
        lambda order: db.session.add(Series(prefix="x", last=1)),
        lambda order: db.session.delete(order.lines[0]),
    ],
)
def test_nothing_can_be_written_outside_a_transaction(world, write):
    world.api.checkout(PACK)
    before = world.dump()
    with world.app.app_context(), pytest.raises(RuntimeError, match="Write inside"):
        write(db.session.scalar(sa.select(Order)))
    assert world.dump() == before


def test_a_state_cannot_be_assigned(world):
    world.api.checkout(PACK)
    with world.app.app_context(), transaction(), pytest.raises(RuntimeError, match="advance"):
        db.session.scalar(sa.select(Order)).state = OrderState.PAID


@pytest.mark.filterwarnings("ignore:A test tried to use socket")
def test_tests_cannot_connect_beyond_their_allowed_addresses():
    # Still this machine, so nothing would leave it even if the guard failed.
    with socket.socket() as connection, pytest.raises(SocketConnectBlockedError):
        connection.connect(("127.0.0.2", 9))


def test_every_form_post_needs_its_csrf_token(world):
    rules = [rule for rule in world.app.url_map.iter_rules() if "POST" in rule.methods]
    forms = [
        address_for(rule)
        for rule in rules
        if not rule.rule.startswith(("/api/", "/webhooks/", "/offers/stop/"))
    ]
    assert "/checkout" in forms
    owner = world.staff()
    for path in forms:
        assert "gone stale" in owner.request("POST", path).text, path


def test_the_demos_pages_do_not_exist_outside_it(world):
    visitor = world.visitor()
    visitor.client.set_cookie("demo_country", "IN")
    assert visitor.get("/demo/mail").status == 404
    page = visitor.get("/pricing")
    assert (page.all(".demo-bar"), page.text_of("#numerical-pack .price")) == ([], "£15")


@pytest.mark.parametrize(
    "back", ["//evil.example", "/\\evil.example", "https://evil.example", "/\t/evil.example"]
)
def test_the_price_choice_never_redirects_off_the_shop(world, back):
    visitor = world.visitor("IN")
    page = visitor.press(visitor.get("/pricing"), "button[value=standard]", back=back, follow=False)
    assert page.location == "/pricing"


def test_a_bad_email_gets_its_message_beside_the_field_and_nothing_typed_is_lost(world):
    visitor = world.visitor()
    page = visitor.check_out(
        visitor.book(), email="asha@", name="Asha", **{"names-wheel-march": "Ravi"}
    )
    assert "after the @-sign" in page.text_of("#email-problem")
    assert [page.value(name) for name in ("email", "name", "names-wheel-march")] == [
        "asha@",
        "Asha",
        "Ravi",
    ]


def test_a_shop_with_no_catalogue_says_so_and_is_healthy(world):
    world.sql("DELETE FROM shop")
    page = world.visitor().get("/pricing")
    assert "nothing on sale yet" in page.text
    assert page.all("main a") == ["sign in to set it up"]
    assert world.visitor().get("/healthz").status == 200


def test_a_row_that_was_rolled_back_does_not_stand_in_the_way_of_the_next(world):
    with world.app.app_context():
        with suppress(SoldOut), transaction():
            undone = insert(Series, prefix="A", last=0)
            raise SoldOut("Too late.")
        with transaction():
            kept = insert(Series, prefix="B", last=0)
        assert (undone in db.session, db.session.get(Series, kept.id).prefix) == (False, "B")
