"""Unlisted dates, and what staff and the door sell."""

from datetime import UTC, datetime

from tests.support.price_list import (
    APRIL,
    MARCH,
    PARTY,
    family,
)


def test_an_unlisted_date_is_on_no_list_and_is_booked_by_its_link(world, staff):
    visitor, other = world.visitor(), world.buy(family())
    moving = f"{other['url']}/passes/{other['passes'][0]}/change"
    for url in ("/products/family-clay", "/schedule?week=2030-04-08", "/embed/prices", moving):
        text = visitor.get(url).response.text
        assert (APRIL in text, PARTY in text) == (True, False), url
    visitor.fill_in(moving, date=PARTY)
    assert world.api.seats(PARTY)["sold"] == 0
    link = staff.get(f"/staff/dates/{PARTY}/roster").html.select_one("#link")["value"]
    assert visitor.get(link).text_of(".total") == "Total £28"
    staff.fill_in(f"/staff/dates/{PARTY}/edit", unlisted=[])
    assert PARTY in visitor.get("/products/family-clay").response.text


def test_the_link_of_a_new_unlisted_date_cannot_be_guessed(world, staff):
    typed = {"from": "2030-07-02", "time": "18:00", "capacity": "6", "unlisted": "y"}
    staff.fill_in("/staff/dates/new?product=family-clay", **typed)
    [(ref,)] = world.sql("SELECT ref FROM dates WHERE ref LIKE 'family-clay-2030-07-02%'")
    assert world.visitor().get("/buy/family-clay-2030-07-02").all(".total") == []
    assert world.visitor().get(f"/buy/{ref}").text_of(".total") == "Total £28"


def test_an_unlisted_date_is_not_among_the_next_classes(world):
    world.set_clock(datetime(2030, 4, 7, tzinfo=UTC))
    text = world.visitor().get("/pricing").response.text
    assert (APRIL in text, PARTY in text) == (True, False)


def test_staff_book_a_mixed_party_at_their_own_price(world, staff):
    party = {
        "seats": "2",
        "seats.child": "3",
        "with.child.firing": "1",
        "name": "Ma",
        "payment": "cash",
    }
    form = staff.get(f"/staff/orders/new?item=date:{PARTY}")
    assert (
        "more than the 3"
        in staff.press(form, "main .primary", **party | {"with.child.firing": "4"}).text
    )
    asked = staff.press(form, "main .primary", agree=False, **party, own_price="£100")
    assert "Take £100 in cash, for 2 × Family clay morning (Adult)" in asked.text
    assert staff.press(asked, "[name=agreed]").text_of(".total") == "Total £100"
    assert world.api.seats(PARTY)["sold"] == 5


def test_the_door_sells_a_childs_seat_with_an_add_on(world):
    door = world.staff("door")
    typed = {"name": "Kit", "seats.child": "1", "with.child.firing": "1"}
    assert (
        "Paid £22 in cash" in door.fill_in(f"/door/{MARCH}/walk-in", "[value=cash]", **typed).text
    )
    nobody = door.fill_in(f"/door/{MARCH}/walk-in", "[value=cash]", name="Al")
    assert "1 or more" in nobody.text
