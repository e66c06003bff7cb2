"""What pages say when a date is cancelled, full, near or not today."""

from datetime import UTC, datetime

from tests.support.clients import PACK
from tests.support.door import Phone
from tests.support.mailbox import text_of
from tests.support.stripe_side import INDIA_DECLINED
from tests.support.studio import COURSE, FIRST, SECOND, drop_in
from tests.support.world import MINUTE

CANCELLED = "Evening drop-in on Tue 19 March 2030, 18:00 GMT is cancelled."


def test_a_cancelled_date_is_called_that_on_every_page(world):
    pack = world.buy({"product": "three-pack"})
    wallet = world.visitor().get(pack["url"]).text_of(".credit-code")
    by_credit = world.api.checkout(drop_in(), code=wallet, name="Cleo")
    world.api.refund(world.buy(drop_in(), name="Gone"))
    unpaid = world.api.link(drop_in(), name="Una")
    world.api.post(f"/dates/{FIRST}/cancel")

    link_page, credit_page = (world.visitor().get(each["url"]).text for each in (unpaid, by_credit))
    assert (
        "had to cancel Evening drop-in on Tue 19 March" in link_page,
        "sold out" in link_page,
    ) == (True, False)
    assert (CANCELLED in credit_page, "went back to their code" in credit_page) == (True, True)
    staff = world.staff()
    roster = staff.get(f"/staff/dates/{FIRST}/roster")
    assert [row.split()[0] for row in roster.all("#had-booked li")] == ["Cleo"]
    assert "New booking" not in roster.text


def test_a_courses_last_date_is_cancelled_with_no_promise_of_more(world):
    world.buy({"product": "beginners"})
    world.set_clock(datetime(2030, 4, 1, tzinfo=UTC))
    world.api.post(f"/dates/{COURSE[2]}/cancel")
    world.work()
    text = text_of(world.mail.messages[-1])
    assert ("is cancelled" in text, "still on" in text, "stands" in text) == (True, False, False)


def test_a_void_seat_with_no_name_is_not_shown_as_its_buyer(world):
    order = world.buy(drop_in(2), name="Ann")
    world.api.refund(order, passes=order["passes"][1:])
    assert Phone(world, FIRST).scan(order["passes"][1])["name"] == "A guest of Ann"


def test_a_refund_preview_says_which_seat_was_admitted(world):
    order, staff = world.buy(drop_in(2)), world.staff()
    world.api.scan(order["passes"][1], FIRST)
    lines = "&".join(f"line={line}" for (line,) in world.sql("SELECT id FROM lines"))
    rows = staff.get(f"/staff/orders/{order['id']}/refund?{lines}").all(".receipt th")
    assert ["was admitted" in row for row in rows[:2]] == [False, True]


def test_a_date_too_near_to_change_says_so_before_it_is_bought_or_moved_to(world):
    order, visitor = world.buy(drop_in(1, SECOND)), world.visitor()
    assert "seats are final" not in visitor.book(1, FIRST).text_of("#terms")
    world.set_clock(datetime(2030, 3, 18, 18, tzinfo=UTC))
    assert "seats are final" in visitor.get("/cart").text_of("#terms")
    options = visitor.get(f"{order['url']}/passes/{order['passes'][0]}/change").all(
        ".options label"
    )
    assert ["too close" in option for option in options] == [True, False]


def test_the_cart_says_when_it_has_more_seats_than_are_left_but_counts_its_own_hold(world):
    holder, other = world.visitor(), world.visitor()
    assert holder.get(f"/buy/{FIRST}?seats=3").all(".problem") == [
        "There is room for only 2 just now."
    ]
    holder.check_out(holder.get(f"/buy/{FIRST}?seats=2"))
    assert holder.get("/cart").all(".problem") == []
    assert other.get(f"/buy/{FIRST}").all(".problem") == ["This date is full just now."]


def test_with_nothing_left_to_buy_the_buyer_is_shown_the_other_dates(world):
    late = world.api.checkout(drop_in())
    world.wait(11 * MINUTE)
    world.buy(drop_in(2))
    page = world.visitor().get(f"{late['url']}/again")
    assert (page.url, "Those seats have gone" in page.text) == ("/pricing", True)


def test_a_browser_is_told_of_a_product_that_it_has_bought_but_may_buy_a_pack_again(world):
    visitor = world.visitor()
    visitor.add(PACK["product"])
    world.stripe.pay(visitor.check_out(visitor.add("three-pack")).location)
    world.finish()
    assert visitor.add("three-pack").all(".problem") == []
    assert "You already own this" in visitor.add(PACK["product"]).text_of(".problem")


def test_advice_on_a_decline_is_on_the_page_that_stripe_leads_back_to(world):
    visitor = world.visitor("IN")
    world.stripe.pay(url := visitor.check_out(visitor.add()).location, INDIA_DECLINED)
    world.finish()
    assert "or pay with UPI" in visitor.get(world.stripe.session(url)["cancel_url"]).text
