from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from tests.support.clients import PACK, seats
from tests.support.stripe_side import CREATE, EXPIRE, READ
from tests.support.world import HOUR, MINUTE, sample


def test_one_cart_holds_several_products_and_dates_with_names(world):
    visitor = world.visitor()
    visitor.add()
    visitor.book(2)
    cart = visitor.book(1, "wheel-april")
    url = visitor.check_out(cart, **{"names-wheel-march": ["  Asha  Rao ", ""]}).location
    assert world.stripe.session(url)["amount_total"] == 15000
    assert (world.api.seats()["held"], world.api.seats("wheel-april")["held"]) == (2, 1)
    back = world.stripe.pay(url)
    world.finish()
    assert visitor.get(back).all(".pass bdi") == ["Asha Rao", "Unnamed seat", "Unnamed seat"]
    assert "There is nothing in it yet" in visitor.get("/cart").text


def test_a_cart_is_held_whole_or_not_at_all(world):
    world.api.checkout(seats(7, "wheel-april"))
    code = world.api.issue_code(percent=10)
    refused = world.api.try_checkout(seats(2), seats(2, "wheel-april"), code=code)
    assert (refused.status_code, refused.json["error"]) == (409, "sold_out")
    assert (
        "6 April 2030, 10:00 BST is nearly sold out: it has only 1 seat left"
        in refused.json["message"]
    )
    assert (world.api.seats()["held"], world.api.code_state(code)) == (0, "available")


def test_buying_the_last_seat_again_resumes_the_same_hold_and_page(world):
    world.set_capacity(1)
    visitor = world.visitor()
    first = visitor.check_out(visitor.book()).location
    world.wait(6 * MINUTE)
    assert visitor.check_out(visitor.book()).location == first
    assert len(world.stripe.calls(CREATE)) == 1
    world.wait(4 * MINUTE)
    assert world.order_at(first)["status"] == "lapsed"


def test_a_double_click_makes_one_order_and_one_page(world):
    world.set_capacity(1)
    world.configure(stripe_retries=2)
    visitor = world.visitor()
    cart = visitor.book()
    with ThreadPoolExecutor() as pool:
        pages = list(pool.map(lambda _: visitor.check_out(cart).location, range(4)))
    assert pages == [world.stripe.open_pages()[0]["url"]] * 4
    assert world.sql("SELECT count(*) FROM orders") == [(1,)]


def test_the_same_email_in_another_browser_is_another_buyer(world):
    world.set_capacity(1)
    first, second = world.visitor(), world.visitor()
    cart = second.book()
    first.check_out(first.book())
    assert "is sold out" in second.check_out(cart).text


def test_a_changed_cart_expires_the_old_page_and_takes_over_its_seat(world):
    world.set_capacity(1)
    visitor = world.visitor()
    old = visitor.check_out(visitor.book()).location
    new = visitor.check_out(visitor.add()).location
    world.finish()
    assert [page["url"] for page in world.stripe.open_pages()] == [new]
    assert world.api.outcome(world.order_at(old)) == "cancelled: replaced"
    assert world.api.seats()["held"] == 1


def test_a_changed_cart_that_cannot_be_had_keeps_the_old_hold(world):
    visitor = world.visitor()
    old = visitor.check_out(visitor.book()).location
    cart = visitor.book(1, "wheel-april")
    world.api.checkout(seats(8, "wheel-april"))
    refused = visitor.check_out(cart)
    world.finish()
    assert ("is sold out" in refused.text, world.order_at(old)["status"]) == (True, "pending")
    again = visitor.check_out(visitor.press(refused, "#remove_date-wheel-april")).location
    assert world.order_at(again)["id"] == world.order_at(old)["id"]


@pytest.mark.parametrize(
    "change", [lambda visitor: visitor.add(), lambda visitor: visitor.get("/cart")]
)
def test_an_old_page_that_turns_out_to_be_paid_is_settled_and_shown(world, change):
    visitor = world.visitor()
    old = visitor.check_out(visitor.book()).location
    cart = change(visitor)
    world.stripe.pay(old)
    page = visitor.check_out(cart)
    assert f"Order {world.order_at(old)['id']}" in page.text
    assert (len(world.stripe.calls(CREATE)), world.stripe.takings()) == (1, 4500)


def test_a_tab_left_on_a_paid_cart_leads_to_its_order(world):
    visitor = world.visitor()
    cart = visitor.book()
    world.stripe.pay(visitor.check_out(cart).location)
    world.finish()
    assert "You’re booked" in visitor.check_out(cart).text
    assert len(world.stripe.calls(CREATE)) == 1


def test_a_corrected_email_keeps_the_hold_and_gets_the_confirmation(world):
    visitor = world.visitor()
    old = visitor.check_out(visitor.book(), email="tpyo@example.com").location
    new = visitor.check_out(email="right@example.com").location
    world.stripe.pay(new)
    world.finish()
    assert world.order_at(old)["status"] == "paid"
    assert [message["To"] for message in world.mail.messages] == ["right@example.com"]


def test_a_hold_lapses_on_time_and_its_page_and_code_end_later(world):
    code = world.api.issue_code(percent=10)
    order = world.api.checkout(seats(2), code=code)
    world.wait(10 * MINUTE - 1)
    assert world.api.seats()["held"] == 2
    world.wait(1)
    assert (world.api.outcome(order), world.api.seats()["free"]) == ("lapsed", 8)
    world.wait(30 * MINUTE - 1)
    assert (len(world.stripe.open_pages()), world.api.code_state(code)) == (1, "reserved")
    world.wait(1)
    assert (world.stripe.open_pages(), world.api.code_state(code)) == ([], "available")
    assert world.api.outcome(order) == "cancelled: expired"


def test_a_code_is_not_released_until_stripe_has_expired_the_page(world):
    code = world.api.issue_code(percent=10)
    order = world.api.checkout(PACK, code=code)
    world.stripe.fail(EXPIRE, status=500, times=99)
    world.wait(40 * MINUTE)
    assert (world.api.outcome(order), world.api.code_state(code)) == ("pending", "reserved")
    world.stripe.mend()
    world.wait(MINUTE)
    assert (world.api.outcome(order), world.api.code_state(code)) == (
        "cancelled: expired",
        "available",
    )


def test_an_order_with_nothing_held_lasts_as_long_as_its_page(world):
    order = world.api.checkout(PACK)
    world.wait(22 * HOUR - 1)
    assert world.api.outcome(order) == "pending"
    world.wait(1)
    assert world.api.outcome(order) == "cancelled: expired"


@pytest.mark.parametrize("fault", [{"lose": True}, {"status": 500}])
def test_if_stripe_does_not_answer_the_seats_go_back_two_minutes_later(world, fault):
    order = world.api.checkout(seats())
    world.stripe.fail(READ, times=99, **fault)
    world.wait(10 * MINUTE)
    world.wait(2 * MINUTE - 1)
    assert world.api.outcome(order) == "pending"
    world.wait(1)
    assert world.api.outcome(order) == "lapsed"


def test_a_stopped_worker_blocks_no_seat(world):
    overdue = world.api.checkout(seats(8))
    world.skip(11 * MINUTE)
    visitor = world.visitor()
    assert visitor.check_out(visitor.book(2)).status == 303
    assert (world.api.outcome(overdue), world.api.seats()["held"]) == ("lapsed", 2)


def test_an_overdue_hold_that_was_paid_for_is_not_taken_by_the_next_buyer(world):
    paid = world.api.checkout(seats(8))
    world.stripe.pay(paid["checkout_url"])
    world.skip(11 * MINUTE)
    assert world.api.try_checkout(seats()).json["error"] == "sold_out"
    assert world.api.outcome(paid) == "settling"


def test_a_buyer_can_give_up_a_hold(world):
    order, visitor = world.api.checkout(seats(2)), world.visitor()
    page = visitor.press(visitor.get(order["url"]), "form[action$=cancel] button")
    assert "No money has been taken" in page.text
    assert (world.api.outcome(order), world.stripe.open_pages()) == ("cancelled: withdrawn", [])


def test_a_visitor_has_at_most_ten_seats_but_an_api_key_may_have_more(world):
    visitor = world.visitor()
    visitor.book(8)
    cart = visitor.book(3, "wheel-april")
    assert "at most 10 seats" in cart.text
    assert cart.text_of(".total") == "Total £360"
    assert world.api.checkout(seats(25, "interview-march"))["total"] == 50000


def test_one_network_cannot_hold_every_seat(world):
    world.configure(seats_per_address=15)

    def hold_ten(address):
        visitor = world.visitor(address=address)
        answer = visitor.check_out(visitor.book(10, "interview-march"))
        return "held" if answer.location else answer.text_of("main > .warn")[:25]

    assert [hold_ten(each) for each in ("2001:db8::1", "2001:db8::2", "192.0.2.1")] == [
        "held",
        "Many seats are being held",
        "held",
    ]


def test_what_is_no_longer_on_sale_leaves_the_cart(world):
    visitor = world.visitor()
    visitor.add()
    visitor.add("verbal-pack")
    visitor.book()
    document = sample()
    document["products"]["verbal-pack"]["on_sale"] = False
    world.load(document)
    world.set_clock(datetime(2030, 3, 9, 10, tzinfo=UTC))
    cart = visitor.get("/cart")
    assert "no longer on sale" in cart.text
    assert cart.text_of(".total") == "Total £15"
    assert world.api.try_checkout(seats()).json["error"] == "sold_out"


def test_following_every_link_holds_and_spends_nothing(world):
    code = world.api.issue_code(percent=10)
    held, paid = world.api.checkout(seats(), code=code), world.buy(seats())
    cancelled = world.api.checkout(seats(), PACK)
    world.wait(0)
    owner = world.visitor()
    owner.press(owner.get(cancelled["url"]), "form[action$=cancel] button")
    tables = "orders", "seats", "reservations", "payments", "jobs", "timeline", "dates", "codes"

    def rows():
        world.sql("UPDATE orders SET version = 0")  # a look at an order takes its lock
        return [world.sql(f"SELECT * FROM {table} ORDER BY id") for table in tables]

    before = rows()
    posts = len(world.stripe.calls("POST"))

    bot, seen = world.visitor(), set()
    to_visit = ["/", held["url"], paid["url"], cancelled["url"]]
    while to_visit:
        if (url := to_visit.pop()) not in seen and not url.startswith("#"):
            seen.add(url)
            bot.request("HEAD", url)
            for tag in bot.get(url).html.select("[href], [src], [action], [formaction], [hx-get]"):
                to_visit += [
                    tag[name]
                    for name in ("href", "src", "action", "formaction", "hx-get")
                    if name in tag.attrs
                ]

    assert {"/checkout", "/cart/add", f"{held['url']}/pay".removeprefix("http://localhost")} <= seen
    assert rows() == before
    assert len(world.stripe.calls("POST")) == posts


def test_resuming_never_rewrites_an_order_that_was_paid_meanwhile(world):
    visitor = world.visitor()
    world.stripe.pay(visitor.check_out(visitor.book(), email="ann@example.com").location)
    visitor.check_out(email="bob@example.com")
    world.finish()
    assert [message["To"] for message in world.mail.messages] == ["ann@example.com"]


def test_a_second_click_on_a_free_order_shows_that_order(world):
    visitor = world.visitor()
    visitor.book()
    cart = visitor.apply(world.api.issue_code(percent=100))
    before_the_click = visitor.cookie("holdfirst").value
    first = visitor.check_out(cart)
    visitor.client.set_cookie("holdfirst", before_the_click)
    assert visitor.check_out(cart).url == first.url
    assert world.api.seats()["sold"] == 1


def test_starting_again_by_an_orders_token_keeps_its_code_and_its_reference(world):
    order = world.api.checkout(seats(), code=world.api.issue_code(percent=10), reference="user-7")
    world.wait(11 * MINUTE)
    visitor = world.visitor()
    again = world.order_at(visitor.check_out(visitor.get(f"{order['url']}/again")).location)
    assert (again["total"], again["reference"]) == (4050, "user-7")
    assert world.api.outcome(order) == "cancelled: replaced"
