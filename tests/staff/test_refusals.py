"""Links that follow a refused payment."""

import pytest

from tests.support.clients import PACK, seats
from tests.support.mailbox import link_in
from tests.support.stripe_side import INDIA, US
from tests.support.world import DAY, MINUTE

WORKSHOP = seats(2, "interview-march")
SEND = "form[action$='/link'] button"


@pytest.fixture
def staff(world):
    return world.staff("staff")


def outcome(staff):
    return staff.get("/staff/refusals").all("td:last-child")[-1]


def links(world):
    return [each for each in world.mail.messages if "link to pay" in each["Subject"]]


def held(world):
    return world.api.seats("interview-march")["held"]


def test_a_link_that_is_out_is_shown_and_never_doubled_but_one_that_was_released_is_sent_again(
    world, staff
):
    world.buy(WORKSHOP, country="IN", card=US)
    stale = staff.get("/staff/refusals")
    staff.act("/staff/refusals", "/link")
    world.wait(DAY - MINUTE)
    assert "which is out" in outcome(staff)
    assert ("No link is sent" in staff.press(stale, SEND).text, held(world)) == (True, 2)
    for _ in range(2):
        staff.act("/staff/holds", "/cancel")
        assert "is on its way" in staff.act("/staff/refusals", "/link").text
        world.work()
    assert (len(links(world)), held(world)) == (3, 2)


@pytest.mark.parametrize("worker_runs", [True, False])
def test_a_link_ends_when_its_buyer_buys_another_way(world, staff, worker_runs):
    world.buy(WORKSHOP, country="IN", card=US)
    staff.act("/staff/refusals", "/link")
    world.work()
    buyer = world.visitor()
    link = buyer.get(link_in(links(world)[0]))
    own = world.api.checkout(WORKSHOP, country="IN")
    world.stripe.pay(own["checkout_url"], INDIA)
    world.stripe.deliver_events()
    if worker_runs:
        world.work()
        assert held(world) == 0
    page = buyer.press(link, "main .primary")
    assert (f"Order {own['id']} took its place" in page.text, held(world)) == (True, 0)
    assert (outcome(staff), "Start again" in page.text) == (f"Yes: {own['id']}", False)


def test_only_a_purchase_of_the_same_thing_counts_as_going_on_to_buy(world, staff):
    world.buy(WORKSHOP, country="IN", card=US)
    world.buy(PACK)
    world.buy(seats())
    assert outcome(staff) == "No Send a standard-price link"


def test_the_link_has_their_code_and_their_own_cart_can_still_use_it(world, staff):
    visitor, code = world.visitor("IN"), world.api.issue_code(percent=10)
    cart = visitor.get(f"/buy/interview-march?code={code}")
    visitor.get(world.stripe.pay(visitor.check_out(cart).location, US))
    assert "It has their code" in staff.act("/staff/refusals", "/link").text
    world.work()
    paying = visitor.check_out().location
    assert held(world) == 1
    assert visitor.get("/cart").text_of(".total td") in links(world)[0].get_body().get_content()
    world.stripe.pay(paying, US)
    world.finish()
    assert (world.api.code_state(code), "nothing in it" in visitor.get("/cart").text) == (
        "redeemed",
        True,
    )


def test_staff_are_told_if_the_code_has_been_used_since(world, staff):
    code = world.api.issue_code(percent=10)
    world.buy(WORKSHOP, country="IN", card=US, code=code)
    world.buy(PACK, code=code, email="other@example.com")
    assert "can no longer be used" in staff.act("/staff/refusals", "/link").text


@pytest.fixture
def refused_link(world):
    link = world.api.link(WORKSHOP, country="IN")
    world.stripe.pay(world.visitor().fill_in(link["url"]).location, US)
    world.finish()
    return link


@pytest.mark.parametrize("by", ["staff", "the buyer"])
def test_a_refused_link_can_go_to_the_standard_price_with_its_seats(world, staff, refused_link, by):
    buyer = world.visitor()
    if by == "staff":
        staff.act("/staff/refusals", "/link")
    else:
        buyer.fill_in(refused_link["url"], "#same-card")
    new = buyer.get(refused_link["url"]).html.select_one("#later a")["href"]
    assert held(world) == 2
    world.stripe.pay(buyer.fill_in(new).location, US)
    world.finish()
    assert (outcome(staff)[:4], world.api.seats("interview-march")["sold"]) == ("Yes:", 2)


def test_a_link_that_is_paid_after_a_refusal_does_not_also_say_that_nothing_was_charged(
    world, refused_link
):
    world.stripe.pay(world.visitor().fill_in(refused_link["url"]).location, INDIA)
    world.finish()
    world.wait(MINUTE)
    text = world.visitor().get(refused_link["url"]).text
    assert ("You paid" in text, "That payment was not taken" in text) == (True, True)
    for said in (text, *(each.get_body().get_content() for each in world.mail.messages)):
        assert "not been charged" not in said


@pytest.fixture
def refused_visitor(world, staff):
    """Staff have sent a link to the address that they typed."""
    visitor = world.visitor("IN")
    visitor.get(
        world.stripe.pay(visitor.check_out(visitor.book(1, "interview-march")).location, US)
    )
    staff.act("/staff/refusals", "/link")
    world.work()
    return visitor


def test_whoever_typed_the_address_gets_neither_the_link_nor_its_owners_order(
    world, refused_visitor
):
    link = link_in(links(world)[0])
    assert link.rpartition("/")[2] not in refused_visitor.get("/cart").response.text
    own = world.api.link(seats(1, "interview-march"))
    world.stripe.pay(world.visitor().fill_in(own["url"]).location)
    world.finish()
    assert own["url"].rpartition("/")[2] not in world.visitor().get(link).response.text


def test_buying_something_else_leaves_the_link_out(world, refused_visitor):
    refused_visitor.press(refused_visitor.get("/cart"), "[id^=remove_date]")
    world.stripe.pay(refused_visitor.check_out(refused_visitor.add()).location)
    world.finish()
    assert held(world) == 1


def test_a_second_link_keeps_the_price_that_staff_had_set(world, staff):
    made = staff.fill_in(
        "/staff/orders/new?item=product:numerical-pack", email="pal@example.com", own_price="9"
    )
    world.work()
    page = world.visitor().fill_in(link_in(links(world)[0]), "button[name=method]").location
    world.stripe.switches.approval_outlives_page = True
    world.stripe.begin_approval(page)
    staff.act(made.url, "/cancel")
    world.stripe.approve(page)
    world.finish()
    assert "A link to pay £9 is on its way" in staff.act("/staff/refusals", "/link").text
