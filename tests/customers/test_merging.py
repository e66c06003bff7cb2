"""Two records of one person become one."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.clients import AGREE, PACK, seats
from tests.support.mailbox import link_in
from tests.support.people import (
    ANN,
    OLD,
    THREE_PACK,
    bring_in_people,
    merge,
    newest_pack,
    page_of,
)
from tests.support.price_list import GIFT
from tests.support.studio import FIRST
from tests.support.world import DAY, HOUR


def emails(world):
    return [email for (email,) in world.sql("SELECT email FROM customers ORDER BY email")]


def test_a_merge_says_what_moves_and_links_and_codes_keep_working(world, staff):
    order = world.buy(THREE_PACK, seats(), email=OLD, name="Ann Öst")
    world.buy(GIFT | {"gift": {"email": OLD, "send_on": "2030-01-16"}})
    personal = world.api.issue_code(percent=10, email=OLD)
    bring_in_people(world, {ANN: None})
    staff.fill_in(old_page := page_of(world, OLD), text="Left-handed")
    sent = len(world.mail.messages)
    asked = merge(world, staff, agree=False)
    assert "with 1 order, 3 credits, £50 on gift cards and 1 note" in asked.text
    assert OLD in emails(world)
    page = staff.press(asked, AGREE)
    assert page.all("h1, #credits, #gift-balance") == ["Ann Öst", "3", "£50"]
    assert ("Left-handed" in page.text, staff.get(old_page).url) == (True, page.url)
    for text in ("ost", OLD):
        assert staff.get(f"/staff/customers?q={text}").all("tbody small") == [ANN]
    world.wait(DAY)
    assert world.mail.subjects[sent:] == ["A gift card of £50 for you"]
    assert order["passes"][0] in world.visitor().get(order["url"]).text
    assert world.api.checkout(seats(1, FIRST), code=newest_pack(world)[1])["status"] == "paid"
    assert world.api.checkout(PACK, code=personal, email=ANN)["total"] == 1350


def test_a_merge_waits_for_a_checkout_even_one_that_began_after_the_question(world, staff):
    bring_in_people(world, {ANN: None, OLD: None})
    asked = merge(world, staff, agree=False)
    order = world.api.checkout(PACK, email=OLD)
    assert "is not finished" in staff.press(asked, AGREE).text
    world.stripe.pay(order["checkout_url"])
    world.finish()
    assert "with 1 order" in staff.press(asked, AGREE, agree=False).text
    staff.fill_in(f"{page_of(world, OLD)}/merge", email=ANN, keep="other")
    assert emails(world) == [ANN]


def test_opposite_merges_at_once_leave_one_record_and_a_repeat_does_nothing(world, staff):
    for email in (ANN, OLD):
        world.buy(PACK, email=email)
    assert "this very record" in merge(world, staff, old=ANN).text
    assert "No customer has" in merge(world, staff, old="who@example.com").text
    owner = world.staff()
    asked = [
        (staff, merge(world, staff, agree=False)),
        (owner, merge(world, owner, old=ANN, kept=OLD, agree=False)),
    ]
    with ThreadPoolExecutor(2) as pool:
        answers = list(pool.map(lambda it: it[0].press(it[1], AGREE, agree=False), asked))
    assert sorted("are now one" in each.text for each in answers) == [False, True]
    for browser, page in asked:
        assert "merged already" in browser.press(page, AGREE, once="").text
    assert (len(emails(world)), world.sql("SELECT count(*) FROM merged_customers")) == (1, [(1,)])


def test_the_stricter_consent_is_kept_even_if_the_old_address_buys_again(world, staff):
    for email in (ANN, OLD):
        world.buy(PACK, email=email)
    staff.act(page_of(world, OLD), "/unsubscribe")
    assert "Unsubscribed on" in merge(world, staff).text_of("#consent")
    world.buy(PACK, email=OLD)
    assert staff.get("/staff/customers?view=unsubscribed").all("tbody a") == [OLD, ANN]


def test_offers_do_not_start_again_for_an_address_whose_orders_have_moved(world, staff):
    world.staff().fill_in("/staff/nurture/steps/new", hours="24", subject="Offer", message="Hi")
    world.visitor().fill_in("/offers", email=OLD)
    world.work()
    world.visitor().fill_in(link_in(world.mail.messages[-1]))
    for email in (ANN, OLD):
        world.buy(PACK, email=email)
    assert "have not asked" in merge(world, staff).text_of("#consent")
    world.wait(2 * DAY)
    assert "Offer" not in world.mail.subjects


def test_places_on_waitlists_move_and_the_earlier_of_two_is_kept(world, staff):
    bring_in_people(world, {ANN: None, OLD: None})
    full = world.buy(seats(2, FIRST))
    for email in (OLD, "other@example.com", ANN):
        world.api.post(f"/dates/{FIRST}/waitlist", {"email": email, "seats": 2})
    merge(world, staff)
    world.work()
    assert world.sql("SELECT email FROM waitlist ORDER BY id") == [(ANN,), ("other@example.com",)]
    place = [message for message in world.mail.messages if message["To"] == ANN][-1]
    assert "number 1" in world.visitor().get(link_in(place)).text
    world.api.refund(full)
    world.finish()
    assert world.sql("SELECT email FROM orders WHERE state = 'pending'") == [(ANN,)]


@pytest.mark.parametrize("is_offer_open", [True, False])
def test_a_place_on_a_waitlist_gives_way_only_to_an_offer_that_is_open(world, staff, is_offer_open):
    bring_in_people(world, {ANN: None, OLD: None})
    full = world.buy(seats(2, FIRST))
    for email in (ANN, "other@example.com", OLD):
        world.api.post(f"/dates/{FIRST}/waitlist", {"email": email, "seats": 2})
    world.api.refund(full)
    world.finish()
    if not is_offer_open:
        world.wait(13 * HOUR)
    merge(world, staff)
    hers = world.sql("SELECT state FROM waitlist WHERE email != 'other@example.com'")
    assert hers == [("offered" if is_offer_open else "waiting",)]
