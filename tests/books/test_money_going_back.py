"""One order with three rates and two tenders goes back in every way, in any order."""

from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from rules.actors import COMMAND_LINE
from rules.errors import ShopError
from sandbox import refunds
from sandbox.errors import ApiError
from services.orders import orders
from services.payments import returns
from tests.histories import reckoning
from tests.histories.choices import CATALOGUE
from tests.histories.staff import Staff
from tests.support.books import check_every_month
from tests.support.clients import seats
from tests.support.world import DAY, World

MOVES = [
    "refund a line",
    "refund at Stripe",
    "fail a refund",
    "dispute",
    "lose",
    "win",
    "list",
    "wait",
]
steps = st.lists(
    st.tuples(st.sampled_from(MOVES), st.integers(0, 9), st.booleans()), min_size=3, max_size=8
)


@settings(max_examples=8)
@given(steps, st.booleans(), st.booleans())
def test_tax_and_documents_add_up_whatever_goes_back(rig, steps, has_stripe_tax, has_gift_card):
    with World(rig) as world:
        world.load(CATALOGUE)
        world.configure(stripe_tax=has_stripe_tax)
        world.stripe.switches.partial_loss_allows_refunds = True
        card = world.buy({"product": "gift"})["gift_cards"][0] if has_gift_card else None
        code, staff = world.api.issue_code(percent=7), Staff(world)
        order = world.buy(
            seats(2, "b"), seats(1, "c"), {"product": "both"}, gift_card=card, code=code
        )
        for move, number, is_heard in steps:
            with suppress(ApiError, ShopError):
                make(world, staff, order, move, number)
            if is_heard:
                world.finish()
            assert world.audit() == []
        reckoning.go_quiet(world)
        reckoning.end_the_disputes(world)
        reckoning.clear_the_list(world, staff, generously=True)
        reckoning.check_tax(world)
        check_every_month(world)


def make(world, staff, order, move, number):
    stripe, page = world.stripe, order["page"]
    if move == "refund a line":
        with world.app.app_context():
            found = orders.by_id(order["id"])
            returns.refund(found, [found.lines[number % len(found.lines)].id], COMMAND_LINE)
    elif move == "refund at Stripe":
        stripe.refund_in_dashboard(page, amount=333 * number + 1)
    elif move == "fail a refund":
        for refund in stripe.account.all("refund")[-1 - number % 2 :][:1]:
            refunds.fail(stripe.account, refund)
    elif move == "dispute":
        stripe.dispute(page, another=True, amount=777 * number)
    elif move in ("lose", "win"):
        stripe.dispute(page, "lost" if move == "lose" else "won", amount=777 * number)
    elif move == "list":
        staff.see_to_the_list(generously=number < 5, by_hand=bool(number % 2))
    else:
        world.wait(9 * DAY)
