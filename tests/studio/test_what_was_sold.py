"""A line keeps the terms that it was sold on, and its title follows its product and its date."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from models.database import db
from rules.errors import AnswerMissing
from services.checkout import checkout
from services.locks import lock
from services.orders import orders
from tests.support.door import Phone
from tests.support.studio import COURSE, FIRST, SECOND, drop_in, sent_since, studio

WAIVER = "I accept that kilns are hot."


def edit_product(world, slug, **changes):
    document = studio()
    document["products"][slug] |= changes
    world.load(document)


def pay_link(world, link, **typed):
    return world.visitor().fill_in(link["url"], "button[name=method]", **typed)


def test_a_link_gives_the_pack_that_it_was_for(world):
    link = world.api.link({"product": "three-pack"})
    edit_product(world, "three-pack", name="Ten drop-ins", credits=10, price=150, valid_days=9)
    assert "Ten drop-ins (as ordered: 3 credits) £48" in world.visitor().get(link["url"]).text
    world.stripe.pay(pay_link(world, link).location)
    world.finish()
    assert (world.credits(), world.stripe.takings()) == (3, 4800)
    assert "until Mon 15 April 2030" in world.visitor().get(link["url"]).text


@pytest.mark.parametrize("change", [{"credits": 2}, {"valid_days": 9}])
def test_terms_that_change_under_an_open_cart_are_shown_before_paying(world, change):
    visitor = world.visitor()
    cart = visitor.add("three-pack")
    edit_product(world, "three-pack", **change)
    assert "has changed since you last saw it" in visitor.check_out(cart).text


def test_a_reworded_waiver_leaves_earlier_buyers_accepted_and_is_shown_to_later_ones(world):
    first, second, staff = world.visitor(), world.visitor(), world.staff()
    tick = {f"{COURSE[0]}-0-accept-0": "on"}
    world.stripe.pay(url := first.check_out(first.book(1, COURSE[0]), **tick).location)
    world.finish()
    cart = second.book(1, COURSE[0])
    edit_product(world, "beginners", waivers=["I accept that kilns are very hot."])
    assert "not accepted" not in staff.get(f"/staff/dates/{COURSE[0]}/roster").text
    [party] = Phone(world, COURSE[0]).get("list").json["parties"]
    assert [seat["noWaiver"] for seat in party["seats"]] == [False]
    assert WAIVER in first.get(world.order_at(url)["url"]).text
    assert "needs its box ticked" in second.check_out(cart, **tick).text


@pytest.mark.parametrize("way", ["link", "checkout"])
def test_the_service_takes_no_buyer_to_pay_without_their_waiver(world, way):
    order = getattr(world.api, way)({"product": "beginners"})
    with world.app.app_context(), pytest.raises(AnswerMissing):
        checkout.pay(orders.by_id(order["id"]), "card")
    assert "accept the waiver" in pay_link(world, order).text


def titles(world, order):
    buyer = world.signed_in()
    return buyer.get(order["url"]).all(".receipt th")[0], buyer.get("/account").text


def test_a_title_follows_a_new_time_zone_and_a_new_date(world):
    order = world.buy(drop_in())
    world.load({"shop": studio()["shop"] | {"timezone": "Asia/Tokyo"}})
    world.staff().fill_in(f"/staff/dates/{FIRST}/edit", starts="2030-03-22T18:00")
    on_order, in_account = titles(world, order)
    assert on_order == "Evening drop-in, Fri 22 March 2030, 18:00 JST"
    assert on_order in in_account
    receipt = world.visitor().get(f"{order['url']}/receipts/TEST-R-000001")
    assert "Tue 19 March 2030, 18:00 GMT" in receipt.text


@pytest.mark.parametrize("fate", ["postponed", "cancelled"])
def test_a_course_starts_with_its_first_date_that_is_still_on(world, fate):
    order = world.buy({"product": "beginners"})
    if fate == "postponed":
        world.staff().fill_in(f"/staff/dates/{COURSE[0]}/edit", starts="2030-04-11T19:00")
    else:
        world.api.post(f"/dates/{COURSE[0]}/cancel")
    on_order, in_account = titles(world, order)
    assert on_order == "Beginners’ course, from Thu 28 March 2030, 19:00 GMT"
    assert on_order in in_account


@pytest.mark.parametrize("new_database", ["postgresql"], indirect=True)
def test_a_new_time_waits_for_no_order_that_is_being_corrected(world):
    order, staff = world.buy(drop_in()), world.staff()
    form = staff.get(f"/staff/dates/{FIRST}/edit")
    with (
        ThreadPoolExecutor(1) as pool,
        world.app.app_context(),
        lock(orders.by_id(order["id"])) as locked,
    ):
        orders.replace_token(locked)
        locked.lines[0].attendee = "Ann"
        db.session.flush()
        saving = pool.submit(staff.press, form, "main form .primary", starts="2030-03-19T19:00")
        assert "The date is saved" in saving.result(timeout=10).text
    world.work()
    assert sent_since(world, 1) == [("buyer", "New time")]


def test_a_new_time_is_no_news_to_someone_who_booked_after_it(world):
    world.buy(drop_in(), email="ann@example.com")
    world.staff().fill_in(f"/staff/dates/{FIRST}/edit", starts="2030-03-19T19:00")
    world.buy(drop_in(), email="bob@example.com")
    assert [name for name, subject in sent_since(world, 0) if subject == "New time"] == ["ann"]


def test_calendars_and_cancelled_rosters_need_no_finished_job(world):
    order, staff = world.buy(drop_in()), world.staff()
    world.visitor().fill_in(f"{order['url']}/passes/{order['passes'][0]}/change", date=SECOND)
    world.work()
    world.sql("DELETE FROM jobs")
    world.api.post(f"/dates/{SECOND}/cancel")
    world.work()
    world.sql("DELETE FROM jobs")
    cancelled = [part.get_filename() for part in world.mail.messages[-1].iter_attachments()]
    assert len(cancelled) == 2
    assert order["id"] in staff.get(f"/staff/dates/{SECOND}/roster").text_of("#had-booked")
    assert world.api.post(f"/dates/{SECOND}/cancel").status_code == 200
