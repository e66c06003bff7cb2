"""Which lines of an order the ledger takes money from, when it goes back in more than one way."""

import pytest

from tests.support.books import set_product
from tests.support.clients import PACK, VERBAL
from tests.support.stripe_side import REFUND_FAILS
from tests.support.world import MINUTE


@pytest.fixture(autouse=True)
def one_pack_has_no_tax_and_the_books_agree(world):
    set_product(world, "verbal-pack", tax_rate=0)
    yield
    world.finish()
    assert world.audit(stripe=True) == []


def kept(world):
    """The amount and the tax that the shop has for each product. None is for no product."""
    rows = world.sql(
        "SELECT slug, sum(ledger_lines.amount), sum(ledger_lines.tax) FROM ledger_lines"
        " LEFT JOIN lines ON lines.id = line_id LEFT JOIN products ON products.id = product_id"
        " GROUP BY slug"
    )
    return {slug: (amount, tax) for slug, amount, tax in rows}


def test_money_that_went_back_at_stripe_is_moved_before_the_rest_is_sent(world):
    order = world.buy(PACK, VERBAL)
    world.stripe.refund_in_dashboard(order["page"], amount=1000)
    world.finish()
    assert kept(world) == {"numerical-pack": (900, 150), "verbal-pack": (600, 0)}
    world.api.refund(order, products=["numerical-pack"])
    assert kept(world) == {"numerical-pack": (500, 83), "verbal-pack": (1000, 0)}
    world.finish()
    assert kept(world) == {"numerical-pack": (0, 0), "verbal-pack": (1000, 0)}


def test_even_one_penny_that_went_back_at_stripe_is_moved(world):
    order = world.buy(PACK, VERBAL)
    world.stripe.refund_in_dashboard(order["page"], amount=3)
    world.finish()
    assert kept(world) == {"numerical-pack": (1498, 250), "verbal-pack": (999, 0)}
    world.api.refund(order, products=["numerical-pack"])
    assert kept(world) == {"numerical-pack": (1497, 250), "verbal-pack": (1000, 0)}


def test_money_lost_meanwhile_moves_to_the_line_whose_refund_then_fails(world):
    order = world.buy(PACK, VERBAL, card=REFUND_FAILS)
    world.api.refund(order, products=["verbal-pack"])
    world.work()
    world.stripe.dispute(order["page"], "lost", amount=600)
    world.finish()
    assert kept(world) == {"numerical-pack": (900, 150), "verbal-pack": (0, 0)}
    world.wait(MINUTE)
    world.finish()
    assert world.stripe.refunds() == [(1000, "failed")]
    assert kept(world) == {"numerical-pack": (1500, 250), "verbal-pack": (400, 0)}
    assert "£4" in world.staff().get("/staff").text_of("#attention")


def test_what_a_bank_takes_beyond_the_price_belongs_to_no_line_and_has_no_tax(world):
    order = world.buy(PACK, VERBAL)
    world.api.refund(order, products=["verbal-pack"])
    world.finish()
    world.stripe.dispute(order["page"], "lost", amount=2500)
    world.finish()
    assert kept(world) == {"numerical-pack": (0, 0), "verbal-pack": (0, 0), None: (-1000, 0)}
    world.stripe.dispute(order["page"], "won")
    world.finish()
    assert kept(world) == {"numerical-pack": (1500, 250), "verbal-pack": (0, 0), None: (0, 0)}
