import pytest

from tests.support.clients import AGREE, seats
from tests.support.mailbox import text_of
from tests.support.members import SAVED_THEN_DECLINED, Member, go_to, live_until, on


def book(world, day, number=1, **more):
    return world.api.checkout(seats(number, on(day), **more), use_credits=True)


def booked(world):
    rows = world.sql(
        "SELECT ref FROM seats JOIN dates ON dates.id = date_id WHERE state = 'confirmed' "
        "ORDER BY ref"
    )
    return [ref[-5:] for (ref,) in rows]


def test_a_periods_credits_are_for_its_own_classes_and_reach_one_month_ahead(world):
    Member(world)
    dues = [
        book(world, day)["due"] for day in ("01-17", "02-14", "02-12", "02-19", "03-14", "03-19")
    ]
    assert dues == [0, 0, 2000, 0, 0, 2000]
    go_to(world, "02-15")
    assert [book(world, day)["due"] for day in ("02-21", "03-21")] == [2000, 0]


def test_the_cart_says_what_is_left_and_a_cancelled_seat_comes_back(world):
    Member(world)
    browser = world.signed_in()
    cart = browser.get(f"/buy/{on('01-22')}")
    assert "1 credit pays for 1 seat, which leaves 1" in cart.text_of("#credits")
    order = browser.check_out(cart)
    assert "1 of 2 seats left" in browser.get("/account").text
    change = order.html.select_one("a[href$='/change']")["href"]
    browser.fill_in(change, "[name=cancel]")
    assert "Until 15 February 2030: 2 of 2 seats left" in browser.get("/account").text


def test_no_limit_means_one_seat_on_a_date_for_the_member(world):
    Member(world, "regular", name="Ann Lee")
    assert book(world, "01-17", names=["Bob"])["due"] == 2000
    party = book(world, "01-22", 2, names=["Bob", "ann"])
    own = book(world, "01-24")
    assert (party["due"], own["due"], book(world, "01-24")["due"]) == (2000, 0, 2000)
    page = world.visitor().get(own["url"])
    assert ("Ann Lee" in page.text_of(".pass"), page.html.select(".pass form")) == (True, [])
    browser = world.signed_in()
    cart = browser.get(f"/buy/{on('01-29')}")
    cart = browser.press(cart, "#apply-code", **{f"names-{on('01-29')}": "Bob"})
    assert "leave its name empty" in cart.text_of("#unused-credits")


def test_a_seat_moves_only_into_a_period_that_has_room(world):
    Member(world)
    book(world, "02-19", 2)
    order = book(world, "01-22")
    change = f"{order['url']}/passes/{order['passes'][0]}/change"
    offered = [each["value"] for each in world.visitor().get(change).html.select("[name=date]")]
    assert (offered[0], offered[-1]) == (on("01-15"), on("02-14"))
    for day in ("02-21", "03-19"):
        assert "no seat left for that date" in world.visitor().fill_in(change, date=on(day)).text
    world.visitor().fill_in(change, date=on("01-24"))
    assert booked(world) == ["01-24", "02-19", "02-19"]


def test_seats_past_the_end_are_named_on_cancelling_and_released_with_notice_at_the_end(world):
    member = Member(world)
    book(world, "02-14")
    book(world, "02-19")
    assert "19 February" in world.visitor().get(f"{member.url}/cancel").text_of(".notice.warn")
    member.cancel()
    world.finish()
    assert "These seats are then released:" in text_of(world.mail.messages[-1])
    assert (booked(world), book(world, "02-21")["due"]) == (["02-14", "02-19"], 2000)
    go_to(world, "02-15")
    assert booked(world) == ["02-14"]
    assert "so we have released it" in text_of(world.mail.messages[-1])


def test_a_member_books_through_the_grace_and_loses_what_comes_after_it(world):
    Member(world, card=SAVED_THEN_DECLINED)
    go_to(world, "02-15")
    assert [book(world, day)["due"] for day in ("02-19", "02-26")] == [0, 0]
    live_until(world, "02-23")
    assert booked(world) == ["02-19"]


def test_a_smaller_plan_keeps_the_oldest_bookings(world):
    member = Member(world, "regular")
    for day in ("02-28", "02-19", "02-21"):
        book(world, day)
    member.choose("Clay club")
    go_to(world, "02-15")
    assert booked(world) == ["02-19", "02-28"]


def test_a_cancelled_date_gives_a_member_the_class_back(world):
    Member(world)
    book(world, "01-22", 2)
    world.api.post(f"/dates/{on('01-22')}/cancel", {"credit": True})
    world.finish()
    assert "no longer counts as one of your classes" in text_of(world.mail.messages[-1])
    assert world.api.get("/customers?email=buyer@example.com").json["credits"] == 2


@pytest.mark.parametrize(
    ("damage", "breach"),
    [
        ("UPDATE lines SET counts_at = '2030-01-22 18:00:00'", "more seats in a period"),
        ("UPDATE memberships SET ended_at = joined_at", "still holds a seat"),
    ],
)
def test_the_audit_finds_a_seat_that_the_membership_does_not_give(world, damage, breach):
    Member(world)
    book(world, "01-22", 2)
    book(world, "02-19")
    world.sql(damage)
    world.audited = False
    assert any(breach in found for found in world.audit())


def test_a_pause_with_an_end_releases_only_the_seats_within_it(world):
    member, staff = Member(world, "regular", name="Ann"), world.staff()
    for day in ("02-19", "03-05", "03-12"):
        book(world, day)
    asked = staff.fill_in(f"{member.staff_url}/pause", until="2030-03-01", agree=False)
    assert "They lose 1 seat" in asked.text
    staff.press(asked, AGREE)
    world.work()
    told = text_of(world.mail.messages[-1])
    assert ("19 February" in told, "5 March" in told) == (True, False)
    go_to(world, "02-16")
    world.work()
    assert booked(world) == ["03-05", "03-12"]
    world.staff("staff").fill_in(f"{member.staff_url}/pause", until="2030-03-08")
    world.work()
    go_to(world, "03-09")
    assert (booked(world), member.standing[0]) == (["03-12"], "active")


def test_a_member_with_no_name_has_no_email_address_on_their_pass(world):
    Member(world, "regular")
    own = book(world, "01-17")
    assert (own["due"], book(world, "01-22", names=["Bob"])["due"]) == (0, 2000)
    assert "@" not in world.visitor().get(own["url"]).text_of(".pass")
    world.buy(seats(1, on("01-24")), name="Ann Lee")
    assert book(world, "01-29", names=["Ann"])["due"] == 0
