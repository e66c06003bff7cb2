"""Holding seats for ever, taking free ones, and trying stolen cards."""

import pytest

from tests.support.clients import PACK
from tests.support.mailbox import link_in
from tests.support.stripe_side import DECLINED
from tests.support.world import DAY, HOUR, MINUTE, sample


@pytest.fixture
def free(world):
    """A free class of 200 seats on each of its dates, and a free download."""
    document = sample()
    for slug in ("wheel-taster", "numerical-pack"):
        document["products"][slug] |= {"price": 0, "prices": {}}
    for date in document["products"]["wheel-taster"]["dates"]:
        date["capacity"] = 200
    document["shop"]["cancel_hours"] = 1
    world.load(document)


def hold_ends(world, page):
    [(until,)] = world.sql(
        "SELECT hold_until FROM orders WHERE public_id = :id",
        id=world.order_at(page.location)["id"],
    )
    return str(until)[11:19]


def take(visitor, number, email="buyer@example.com", date="wheel-march"):
    return visitor.check_out(visitor.book(number, date), email=email)


def confirmed(world, email, address="127.0.0.1"):
    visitor = world.visitor(address=address)
    take(visitor, 5, email)
    world.work()
    visitor.fill_in(link_in(world.mail.messages[-1]))
    return visitor


@pytest.mark.parametrize("between", ["fewer seats", "another date", "a product", "cancelling"])
def test_giving_seats_up_and_taking_them_again_buys_no_time(world, between):
    visitor = world.visitor()
    first = take(visitor, 8)
    order, ends = world.order_at(first.location), hold_ends(world, first)
    world.wait(9 * MINUTE)
    if between == "cancelling":
        visitor.act(order["url"], "/cancel")
        assert "until 10:30 GMT, when your earlier hold" in visitor.get("/cart").text
    elif between == "fewer seats":
        assert hold_ends(world, take(visitor, 7)) == ends
    else:
        visitor.press(visitor.get("/cart"), "[id^=remove_date]")
        other = visitor.add() if between == "a product" else visitor.book(1, "wheel-april")
        assert hold_ends(world, visitor.check_out(other)) > ends
    assert hold_ends(world, take(visitor, 8)) == ends
    world.wait(MINUTE)
    assert world.api.seats()["free"] == 8
    assert (ends, hold_ends(world, take(visitor, 8)) >= "10:39:00") == ("10:30:00", True)


def test_a_typed_address_gets_a_few_free_seats_and_few_emails(world, free):
    visitor = world.visitor()
    for number in range(20):
        take(visitor, 10 if number < 10 else 1, "victim@example.com")
        world.wait(MINUTE + 1)
    assert world.api.seats()["sold"] == 3
    assert len(world.mail.messages) == 6


def test_asking_again_at_once_sends_no_second_link(world, free):
    visitor = world.visitor()
    pages = [take(visitor, 10) for _ in range(3)]
    world.work()
    assert ["confirm your address" in page.text for page in pages] == [True] * 3
    assert len(world.mail.messages) == 1


def test_new_cookies_and_new_addresses_get_a_network_no_more(world, free):
    pages = [take(world.visitor(), 2, f"a{number}@example.com") for number in range(4)]
    assert ["confirm your address" in page.text for page in pages] == [False, False, True, True]
    assert "You’re booked" in take(world.visitor(address="192.0.2.1"), 4, "b@example.com").text


def test_confirming_an_address_leads_back_to_the_cart_and_allows_more(world, free):
    visitor = world.visitor()
    assert "Nothing is ordered yet" in take(visitor, 6).text
    world.work()
    [message] = world.mail.messages
    cart = visitor.fill_in(link_in(message))
    assert (cart.url, cart.value("email"), world.api.seats()["free"]) == (
        "/cart",
        "buyer@example.com",
        200,
    )
    assert "You’re booked" in visitor.check_out(cart).text
    assert "up to 6 free seats on a date" in take(visitor, 1).text
    visitor.press(visitor.get("/cart"), "[id^=remove_date]")
    assert "You’re booked" in take(visitor, 6, date="wheel-april").text
    assert "confirm your address" in take(visitor, 1, "someone-else@example.com").text


def test_a_person_and_a_network_each_have_a_limit_however_they_confirm(world, free):
    take(confirmed(world, "ann@example.com"), 6, "ann@example.com")
    alias = confirmed(world, "ann+2@example.com", "192.0.2.1")
    assert "One person can have" in take(alias, 1, "ann+2@example.com").text
    for name in ("bob", "cy", "di"):
        page = take(confirmed(world, f"{name}@example.com"), 6, f"{name}@example.com")
    assert ("to your network" in page.text, world.api.seats()["sold"]) == (True, 18)
    assert world.api.checkout({"date": "wheel-march", "seats": 50})["status"] == "paid"


def test_moving_free_seats_neither_passes_the_limit_nor_floods_a_mailbox(world, free):
    visitor = confirmed(world, "buyer@example.com")
    take(visitor, 6)
    change = take(visitor, 1, date="wheel-april").html.select_one("a[href$=change]")["href"]
    answers = [visitor.fill_in(change, date="wheel-march") for _ in range(4)]
    assert ("One person can have" in answers[0].text, world.api.seats()["sold"]) == (True, 6)
    assert "too many tries" in answers[3].text


def test_a_family_can_move_all_its_free_seats_even_from_a_date_where_it_has_too_many(world, free):
    visitor = world.visitor()
    changes = [link["href"] for link in take(visitor, 4).html.select("a[href$=change]")]
    world.configure(free_seats_per_person=2)
    visitor.fill_in(changes[0], date="wheel-april")
    assert world.api.seats("wheel-april")["sold"] == 1
    world.configure()
    for change in changes[1:]:
        visitor.fill_in(change, date="wheel-april")
    assert world.api.seats("wheel-april")["sold"] == 4


def test_the_waitlist_is_no_way_round_the_limits_on_free_seats(world, free):
    def wait(email, seats):
        visitor = world.visitor()
        visitor.fill_in("/dates/wheel-march/waitlist", email=email, seats=seats)
        world.work()
        return visitor.fill_in(
            link_in([m for m in world.mail.messages if "Confirm" in m["Subject"]][-1])
        ).text

    full = world.api.checkout({"date": "wheel-march", "seats": 200})
    assert "One person can have" in wait("ann@example.com", 10)
    assert "You are number 1" in wait("ann@example.com", 6)
    assert "One person can have" in wait("ann+1@example.com", 1)
    assert ["your network" in wait(f"{name}@example.com", 6) for name in "bcd"] == [
        False,
        False,
        True,
    ]
    world.api.refund(full)
    world.work()
    assert (
        "One person can have"
        in take(confirmed(world, "ann@example.com"), 1, "ann@example.com").text
    )


def test_free_downloads_send_a_typed_address_few_emails(world, free):
    for _ in range(20):
        visitor = world.visitor()
        visitor.check_out(visitor.add())
    world.work()
    assert world.mail.subjects[6:] == ["Confirm your address"] * 6
    visitor.fill_in(link_in(world.mail.messages[-1]))
    assert "It’s yours" in visitor.check_out().text


def decline(world, url, times):
    """Returns how many the page took."""
    for number in range(times):
        if world.stripe.session(url)["status"] != "open":
            return number
        world.stripe.pay(url, DECLINED)
        world.stripe.deliver_events()
    return times


def open_page(world, visitor=None):
    visitor = visitor or world.visitor()
    return visitor.check_out(visitor.add())


def test_a_buyer_whose_card_fails_a_few_times_can_still_pay(world):
    url = open_page(world).location
    assert decline(world, url, 5) == 5
    world.stripe.pay(url)
    world.finish()
    assert world.order_at(url)["status"] == "paid"
    assert "stolen" not in world.staff().get("/staff").text


def test_card_testing_closes_the_page_slows_its_source_and_reaches_staff(world):
    world.buy(PACK)
    neighbour, staff = world.signed_in(), world.staff()
    urls = [open_page(world).location for _ in range(4)]
    assert [decline(world, url, 60) for url in urls] == [6, 4, 1, 1]
    order = world.order_at(urls[0])
    assert order["reason"] == "too_many_declines"
    assert "Too many payments were declined" in world.visitor().get(order["url"]).text
    assert [open_page(world).status for _ in range(3)] == [303, 303, 303]
    assert "have just been declined" in open_page(world).text
    assert open_page(world, neighbour).status == 303
    assert open_page(world, world.visitor(address="192.0.2.1")).status == 303
    assert (
        "12 payments were declined, and the shop closed 4 payment pages" in staff.get("/staff").text
    )
    world.wait(HOUR)
    assert open_page(world).status == 303
    world.wait(DAY)
    assert "stolen" not in staff.get("/staff").text


def test_card_testing_through_the_sellers_app_is_stopped_and_seen_too(world):
    assert decline(world, world.api.checkout({"date": "wheel-march"})["checkout_url"], 60) == 6
    assert world.api.seats()["free"] == 8


def test_declines_spread_thinly_over_many_pages_still_reach_staff(world):
    for _ in range(10):
        decline(world, world.api.checkout(PACK)["checkout_url"], 5)
    assert "50 payments were declined" in world.staff().get("/staff").text
