from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from tests.support.clients import read_qr, seats

DOOR = "/door/wheel-march"


@pytest.fixture
def phone(world):
    return world.staff("door")


def scan(phone, code, **more):
    return phone.fill_in(DOOR, "#typed button", code=code, **more).text_of("#answer")


def test_a_scan_and_its_undoing_are_both_kept(world):
    [code], phone = world.buy(seats())["passes"], world.staff("door")
    world.api.scan(code)
    page = phone.get("/door/wheel-march")
    for _ in range(2):
        phone.press(page, "form[action*='/undo/'] button")
    assert [world.api.scan(code) for _ in range(2)] == ["admitted", "already_in"]
    phone.press(page, "form[action*='/undo/'] button")  # the first scan's, on a stale page
    assert world.api.roster()["arrived"] == 1
    assert len(world.sql("SELECT 1 FROM arrivals")) == 2
    assert world.sql('SELECT "by" FROM undone_arrivals') == [("door@shop.example",)]


def test_junk_then_a_valid_pass_then_the_same_again(world):
    [code] = world.buy(seats(names=["Asha"]))["passes"]
    world.set_clock(datetime(2030, 3, 9, 9, 52, tzinfo=UTC))
    phone = world.staff("door")
    assert [scan(phone, each) for each in ("junk", "- -", code, code)] == [
        "✕ Unknown pass Try searching for their name.",
        "✕ Unknown pass Try searching for their name.",
        "✓ Admitted Asha",
        "! Already in at 09:52 Asha Let in by door@shop.example",
    ]


def test_a_code_is_taken_in_any_case_with_or_without_spaces(world):
    codes = world.buy(seats(3))["passes"]
    typed = [codes[0].lower(), codes[1].replace("-", ""), f" {codes[2].replace('-', ' ')}\r\n"]
    assert [world.api.scan(each) for each in typed] == ["admitted"] * 3


def test_of_two_seats_the_refunded_one_is_void(world):
    order = world.buy(seats(2))
    world.api.refund(order, passes=order["passes"][:1])
    assert [world.api.scan(code) for code in order["passes"]] == ["void", "admitted"]
    assert world.api.roster() == {
        "arrived": 1,
        "seats": [
            {"name": None, "order": order["id"], "pass": order["passes"][1], "admitted": True}
        ],
    }


def test_a_seat_refunded_after_it_came_in_keeps_nobody_else_out(world):
    order = world.buy(seats(2))
    world.api.scan(order["passes"][0])
    world.api.refund(order, passes=order["passes"][:1])
    assert (world.api.scan(order["passes"][1]), world.api.roster()["arrived"]) == ("admitted", 2)


def test_the_wrong_date_names_the_right_one(world, phone):
    [code] = world.buy(seats(1, "wheel-april"))["passes"]
    assert "It is for Wheel throwing taster, Sat 6 April 2030, 10:00 BST" in scan(phone, code)
    assert world.api.roster("wheel-april")["arrived"] == 0


@pytest.mark.parametrize(
    ("party", "results"), [(2, ["already_in"] * 2), (3, ["admitted", "already_in", "already_in"])]
)
def test_after_two_of_a_party_are_admitted_only_the_rest_can_come_in(world, phone, party, results):
    order = world.buy(seats(party))
    page = phone.get(DOOR)
    for _ in range(2):
        assert (
            "Admitted 2 guests"
            in phone.press(page, "[name=number][value='2']", scan_id="one tap").text
        )
    assert [world.api.scan(code) for code in order["passes"]] == results
    assert world.api.roster()["arrived"] == party


def test_a_retried_scan_is_one_arrival_and_still_reads_admitted(world):
    [code] = world.buy(seats())["passes"]
    results = [world.api.scan(code, **{"Idempotency-Key": key}) for key in ("a", "a", "b")]
    assert (results, world.api.roster()["arrived"]) == (["admitted", "admitted", "already_in"], 1)


def test_eight_simultaneous_scans_admit_once(world):
    [code] = world.buy(seats())["passes"]
    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(world.api.scan, [code] * 8)) == ["admitted"] + ["already_in"] * 7


def test_the_door_names_a_guest_finds_them_and_undoes_an_admission(world, phone):
    world.buy(seats(), name="Other")
    [code] = world.buy(seats(), name="Ravi")["passes"]
    phone.act(DOOR, f"/name/{code}", name="Zoë")
    assert phone.get(f"{DOOR}?q=zoe").all("summary") == ["Zoë"]
    world.api.scan(code)
    assert phone.fill_in(DOOR, ".seat.in > form button").text_of("#tally") == "0 of 2 in"
    assert world.api.scan(code) == "admitted"


def test_todays_dates_come_first(world):
    world.set_clock(datetime(2030, 3, 12, 8, tzinfo=UTC))
    assert world.staff("door").get("/door").all(".date strong") == [
        "Online interview workshop",
        "Wheel throwing taster",
    ]


@pytest.mark.parametrize("payment", ["cash", "link"])
def test_a_walk_in_to_a_class_that_has_begun_pays_and_is_admitted(world, payment):
    world.set_clock(datetime(2030, 3, 9, 10, 5, tzinfo=UTC))
    phone = world.staff("door")
    page = phone.fill_in(f"{DOOR}/walk-in", f"[value={payment}]", name="Late Comer", seats="2")
    if payment == "link":
        link = read_qr(phone.get(page.html.select_one(".pay-link")["src"]).response.data)
        world.stripe.pay(world.visitor().fill_in(link).location)
        world.finish()
    assert "Paid £90" in phone.get(page.url).text
    assert phone.fill_in(page.url).text_of("#tally") == "2 of 2 in"


def test_the_door_cannot_cancel_a_link_that_it_did_not_make(world, phone):
    assert phone.get(f"{DOOR}/walk-in/{world.api.link(seats())['id']}").status == 404


def test_a_buyer_names_a_seat_and_shares_one_pass_without_the_order(world):
    order, buyer = world.buy(seats(2)), world.visitor()
    page = buyer.act(order["url"], f"{order['passes'][1]}/name", name="Mei")
    shared = world.visitor().get(page.html.select(".pass a")[1]["href"])
    assert (shared.text_of(".pass bdi"), shared.text_of(".pass code")) == (
        "Mei",
        order["passes"][1],
    )
    for secret in (order["passes"][0], order["url"].rpartition("/")[2], "buyer@example.com"):
        assert secret not in shared.response.text
    world.api.refund(order)
    assert world.visitor().get(shared.url).status == 404
