from datetime import UTC, datetime

from tests.support.clients import PACK, seats
from tests.support.stripe_side import INDIA, US
from tests.support.world import DAY, HOUR, MINUTE


def press_pay(visitor, link):
    return visitor.press(visitor.get(link["url"]), "button[name=method][value=card]").location


def test_opening_a_link_changes_nothing_and_its_button_pays(world):
    link, visitor = world.api.link(seats(2)), world.visitor()
    assert link["url"].startswith("http://localhost/pay/")
    assert "held until Thu 17 January 2030, 10:20 GMT" in visitor.get(link["url"]).text
    assert (link["checkout_url"], world.stripe.calls()) == (None, [])
    page = press_pay(visitor, link)
    assert press_pay(world.visitor(), link) == page
    world.stripe.pay(page)
    world.finish()
    assert len(visitor.get(link["url"]).all(".pass")) == 2


def test_a_link_outlives_stripes_page(world):
    code = world.api.issue_code(percent=10)
    link, visitor = world.api.link(seats(), code=code), world.visitor()
    first = press_pay(visitor, link)
    world.wait(30 * HOUR)
    world.finish()
    assert (world.api.outcome(link), world.api.seats()["held"], world.api.code_state(code)) == (
        "pending",
        1,
        "reserved",
    )
    second = press_pay(visitor, link)
    world.stripe.pay(second)
    world.finish()
    assert (second != first, world.api.outcome(link)) == (True, "paid")


def test_a_refused_card_ends_only_its_own_attempt(world):
    link, visitor = world.api.link(seats(1, "interview-march"), country="IN"), world.visitor("GB")
    page = visitor.get(world.stripe.pay(press_pay(visitor, link), US))
    assert "a card issued in India" in page.text_of("dialog")
    assert "Your order is still open" in page.text_of("dialog")
    world.stripe.pay(press_pay(visitor, link), INDIA)
    world.finish()
    assert (world.api.outcome(link), world.stripe.takings()) == ("paid", 84000)


def test_a_link_lapses_after_its_long_hold_and_then_opens_no_page(world):
    link, visitor = world.api.link(seats()), world.visitor()
    page = visitor.get(link["url"])
    world.wait(2 * DAY - 1)
    assert world.api.outcome(link) == "pending"
    world.wait(1)
    assert "Your hold has ended" in visitor.press(page, "button[name=method]").text
    world.wait(30 * MINUTE)
    assert (world.api.outcome(link), world.stripe.calls()) == ("cancelled: expired", [])


def test_a_link_never_holds_past_the_start_of_its_date(world):
    world.set_clock(datetime(2030, 3, 9, 9, tzinfo=UTC))
    link = world.api.link(seats(), seats(1, "wheel-april"))
    world.wait(HOUR)
    assert world.api.outcome(link) == "lapsed"


def test_a_link_for_a_digital_product_lasts_as_long(world):
    link = world.api.link(PACK)
    world.wait(47 * HOUR)
    assert world.stripe.session(press_pay(world.visitor(), link))["amount_total"] == 1500
