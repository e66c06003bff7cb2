"""What a phone is given to keep, and what the shop does with the scans that it made alone."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateways import clock
from tests.support.clients import seats
from tests.support.door import Phone, tapped, undone
from tests.support.importing import bring_in
from tests.support.world import DAY, MINUTE, World

ROSTER = "/staff/dates/wheel-march/roster"


@pytest.fixture
def phone(world):
    return Phone(world)


def test_the_list_has_no_code_and_no_address(world, phone):
    order = world.buy(seats(3, names=["me@example.org"]), email="nameless@example.com")
    world.api.scan(order["passes"][0], **{"Idempotency-Key": order["passes"][0]})
    phone.scan(order["passes"][1])
    world.api.refund(order, passes=order["passes"][2:])
    bring_in(world, "Booking,Name,Barcode\n7700123,Ann,7700123")
    kept = phone.get("list").text.replace("-", "")
    for secret in ("@", "7700123", *(code.replace("-", "") for code in order["passes"])):
        assert secret not in kept
    assert [len(phone.party(order)[part]) for part in ("seats", "void", "arrivals")] == [2, 1, 2]


def test_a_scan_counts_once_at_its_true_time_however_often_it_is_sent(world, phone):
    order = world.buy(seats(3))
    scan = tapped(order, None, None, ago=20 * MINUTE)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(phone.sync, [scan] * 4))
    then = (clock.now().timestamp() - 20 * MINUTE) * 1000
    assert [each["at"] for each in phone.party(order)["arrivals"]] == [then, then]
    assert world.concerns() == []


def test_a_pass_that_two_phones_admitted_is_one_arrival_and_staff_are_told(world, phone):
    order, staff = world.buy(seats(names=["Pat"])), world.staff()
    other = Phone(world, email="other@shop.example")
    phone.scan(order["passes"][0])
    other.sync(tapped(order, *phone.seats(order), ago=MINUTE))
    told = "The pass of Pat was admitted twice, the second time by door@shop.example."
    for page in (ROSTER, "/staff"):
        assert told in staff.get(page).text
    assert "on a pass that had been used" in staff.get(f"/staff/orders/{order['id']}").text
    assert world.api.roster()["arrived"] == 1
    phone.undo(order, 0)  # the earlier one was a slip, so the other now stands
    assert (world.api.roster()["arrived"], world.concerns()) == (1, [])


@pytest.mark.parametrize("change", ["refunded", "moved", "cancelled"])
def test_a_seat_that_went_meanwhile_still_came_in_and_staff_are_told(world, phone, change):
    order, staff = world.buy(seats(), name="Pat"), world.staff()
    scan = tapped(order, *phone.seats(order))
    if change == "refunded":
        world.api.refund(order)
    elif change == "moved":
        staff.fill_in(
            staff.get(ROSTER).html.select_one("a[href$=move]")["href"], date="wheel-april"
        )
    else:
        world.api.post("/dates/wheel-march/cancel")
    world.finish()
    phone.sync(scan)
    assert "The party of Pat has 1 arrival beyond its valid seats" in staff.get(ROSTER).text
    assert (world.concerns(), world.api.roster("wheel-april")["arrived"]) == (["door"], 0)
    world.skip(8 * DAY)
    assert world.concerns() == []


def test_a_scan_of_a_booking_that_the_shop_has_lost_holds_up_no_other(world, phone):
    order = world.buy(seats(2))
    lost = {"id": "AAAAA-BBBBB"}
    phone.sync(*[tapped(lost, 1)] * 2, undone(lost, "1"), tapped(order, 10**12, ago=10**15))
    assert world.api.roster()["arrived"] == 1
    assert world.staff().get("/staff/activity").text.count("1 guest of booking AAAAA-BBBBB") == 1


@pytest.mark.parametrize("path", ["scan", "admit", "sync", "name"])
def test_a_call_that_is_not_well_formed_is_refused_in_json(phone, path):
    assert phone.post(path, id="a b").json["error"] == "invalid"


STEP = st.tuples(
    st.sampled_from(["online", "offline", "undo", "refund", "send", "send again"]),
    st.integers(0, 1),
    st.sampled_from([0, 1, 2, None]),
)


@settings(max_examples=20)
@given(st.lists(STEP, min_size=4, max_size=14))
def test_whatever_two_phones_do_each_admission_is_kept_once(rig, steps):
    with World(rig) as world:
        order, phone = world.buy(seats(3)), Phone(world)
        ids, waiting, sent, expected = phone.seats(order), ([], []), [], set()
        for number, (step, which, place) in enumerate(steps):
            seat, key = None if place is None else ids[place], f"phone-{number}-0"
            if step == "online":
                if phone.admit(order, seat, id=str(number))["result"] == "admitted":
                    expected.add(key)
            elif step == "offline":
                waiting[which].append(tapped(order, seat) | {"id": str(number)})
                expected.add(key)
            elif step == "undo" and (own := [each for each in waiting[which] if "seats" in each]):
                waiting[which].append(undone(order, key := f"phone-{own[-1]['id']}-0"))
                expected.discard(key)
            elif step == "refund":
                world.api.refund(order, passes=[order["passes"][place or 0]])
            elif step == "send":
                sent += waiting[which]
                phone.sync(*waiting[which])
                waiting[which].clear()
            elif step == "send again":
                phone.sync(*sent)
        phone.sync(*waiting[1], *waiting[0])
        arrivals = phone.party(order)["arrivals"]
        assert sorted(each["key"] for each in arrivals) == sorted(expected)
        people = {each["seat"] or each["key"] for each in arrivals}
        assert (world.api.roster()["arrived"], world.audit()) == (len(people), [])
