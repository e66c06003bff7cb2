from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from gateways import clock
from tests.support.clients import read_qr, seats
from tests.support.door import Phone, undone
from tests.support.importing import bring_in
from tests.support.world import HOUR, MINUTE

DOOR = "/door/wheel-march"


@pytest.fixture
def phone(world):
    return Phone(world)


def test_a_scan_and_its_undoing_are_both_kept(world, phone):
    order = world.buy(seats())
    world.api.scan(code := order["passes"][0])
    undoing = undone(order, phone.party(order)["arrivals"][0]["key"])
    phone.sync(undoing, undoing)
    assert [world.api.scan(code) for _ in range(2)] == ["admitted", "already_in"]
    phone.sync(undoing)  # the first scan's, from a stale list
    assert world.api.roster()["arrived"] == 1
    assert len(world.sql("SELECT 1 FROM arrivals")) == 2
    assert world.sql('SELECT "by" FROM undone_arrivals') == [("door@shop.example",)]


def test_junk_then_a_valid_pass_then_the_same_again(world):
    [code] = world.buy(seats(names=["Asha"]))["passes"]
    world.set_clock(now := datetime(2030, 3, 9, 9, 52, tzinfo=UTC))
    answers = list(map(Phone(world).scan, ("junk", "- -", code, code)))
    assert [(each["result"], each["name"]) for each in answers] == [
        *[("unknown", "")] * 2,
        ("admitted", "Asha"),
        ("already_in", "Asha"),
    ]
    assert answers[-1]["arrival"] == {"at": now.timestamp() * 1000, "by": "door@shop.example"}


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
            {
                "name": None,
                "order": order["id"],
                "pass": order["passes"][1],
                "admitted": True,
                "by_count": False,
            }
        ],
    }


def test_a_seat_refunded_after_it_came_in_keeps_nobody_else_out(world):
    order = world.buy(seats(2))
    world.api.scan(order["passes"][0])
    world.api.refund(order, passes=order["passes"][:1])
    assert (world.api.scan(order["passes"][1]), world.api.roster()["arrived"]) == ("admitted", 2)


def test_the_wrong_date_names_the_right_one(world, phone):
    [code] = world.buy(seats(1, "wheel-april"))["passes"]
    assert phone.scan(code)["rightDate"] == "Wheel throwing taster, Sat 6 April 2030, 10:00 BST"
    assert world.api.roster("wheel-april")["arrived"] == 0


@pytest.mark.parametrize(
    ("party", "results"), [(2, ["already_in"] * 2), (3, ["admitted", "already_in", "already_in"])]
)
def test_after_two_of_a_party_are_admitted_only_the_rest_can_come_in(world, phone, party, results):
    order = world.buy(seats(party))
    for _ in range(2):
        assert phone.admit(order, None, None, id="one-tap")["name"].startswith("2 guests")
    assert [world.api.scan(code) for code in order["passes"]] == results
    assert world.api.roster()["arrived"] == party


def test_a_count_names_nobody(world, phone):
    order, staff = world.buy(seats(4, names=["Pat", "Quinn", "Rae", "Sam"])), world.staff()
    pat, _, rae, _ = order["passes"]
    phone.admit(order, None, None)

    def roster(view=""):
        rows = staff.spreadsheet(f"/staff/dates/wheel-march/roster.csv?view={view}")
        return {row["Name"]: row["Arrived"] for row in rows}

    assert set(roster().values()) == {"2 of 4 in"}
    assert [seat["by_count"] for seat in world.api.roster()["seats"]].count(True) == 2
    assert [phone.scan(rae)["result"] for _ in range(2)] == ["admitted", "already_in"]
    assert roster("absent") == dict.fromkeys(["Pat", "Quinn", "Sam"], "3 of 4 in")
    phone.scan(pat)
    assert phone.scan(order["passes"][1])["arrival"] is None  # it is the party that is in
    assert "Everyone has arrived" in staff.get("/staff/dates/wheel-march/roster?view=absent").text
    phone.undo(order, -1)
    phone.undo(order, -1)
    assert roster() == {"Pat": "yes", "Quinn": "no", "Rae": "yes", "Sam": "no"}


def test_a_scan_that_comes_again_after_its_undoing_stays_undone(world, phone):
    order = world.buy(seats())
    for again in (
        lambda: world.api.scan(order["passes"][0], **{"Idempotency-Key": "a"}),
        lambda: phone.admit(order, None, id="a"),
    ):
        again()
        phone.undo(order)
        again()
        assert world.api.roster()["arrived"] == 0


def test_an_arrival_can_be_undone_after_its_seat_is_refunded(world, phone):
    order = world.buy(seats())
    world.api.scan(order["passes"][0], **{"Idempotency-Key": "phone-2:1041"})
    world.api.refund(order)
    assert (phone.undo(order)[0]["arrivals"], world.api.roster()["arrived"]) == ([], 0)


def test_an_earlier_scan_keeps_its_time_and_one_that_is_refused_is_noted_once(world):
    order, then = world.buy(seats()), clock.now() - timedelta(minutes=20)

    def scan(at):
        body = {"date": "wheel-march", "pass": order["passes"][0], "at": at.isoformat()}
        answer = world.api.post("/checkins", body).json
        return answer.get("result") or answer["error"]

    refused = [then + timedelta(hours=1), then.replace(tzinfo=None), then.replace(year=1)]
    assert list(map(scan, refused)) == ["invalid"] * 3
    assert [scan(then) for _ in range(3)] == ["admitted", "already_in", "already_in"]
    assert Phone(world).party(order)["arrivals"][0]["at"] == then.timestamp() * 1000
    assert world.staff().get(f"/staff/orders/{order['id']}").text.count(": already in") == 1


def test_a_retried_scan_is_one_arrival_and_still_reads_admitted(world):
    [code] = world.buy(seats())["passes"]
    results = [world.api.scan(code, **{"Idempotency-Key": key}) for key in ("a", "a", "b")]
    assert (results, world.api.roster()["arrived"]) == (["admitted", "admitted", "already_in"], 1)


def test_eight_simultaneous_scans_admit_once(world):
    [code] = world.buy(seats())["passes"]
    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(world.api.scan, [code] * 8)) == ["admitted"] + ["already_in"] * 7


def test_the_door_names_a_guest_and_finds_them(world, phone):
    other = world.buy(seats(), name="Other")
    order = world.buy(seats(), name="Ravi", email="ravi.k@example.com")
    [seat] = phone.seats(order)
    assert phone.post("name", party=other["id"], seat=seat, name="Zoë").status_code == 404
    assert phone.post("name", party=order["id"], seat=seat, name="Z" * 101).status_code == 422
    phone.post("name", party=order["id"], seat=seat, name="Zoë")
    world.sql("UPDATE orders SET imported_as = 'B-7041' WHERE name = 'Ravi'")
    for text in ("zoe", "ravi.k@", "b7041", order["passes"][0].replace("-", "").lower()):
        assert phone.post("search", text=text).json["found"] == [order["id"]]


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
    assert "Admitted: 2 guests of Late Comer" in phone.fill_in(page.url).text
    assert "2 of 2 in" in phone.get(page.url).text


@pytest.mark.parametrize("waited", [MINUTE, HOUR // 2])
def test_a_walk_in_who_leaves_the_qr_code_can_pay_cash_for_the_same_seats(world, waited):
    world.set_clock(datetime(2030, 3, 9, 9, 30, tzinfo=UTC))
    phone = Phone(world)
    left = phone.browser.fill_in(f"{DOOR}/walk-in", name="Gil", seats="8")
    assert [each["buyer"] for each in phone.get("list").json["unpaid"]] == ["Gil"]
    assert phone.browser.get(f"{DOOR}/walk-in").html.select_one(".unpaid a")["href"] == left.url
    world.wait(waited)
    assert "Paid £360 in cash" in phone.browser.act(left.url, "/cash").text
    assert (world.api.seats()["sold"], phone.get("list").json["unpaid"]) == (8, [])


def test_the_door_cannot_cancel_a_link_that_it_did_not_make(world, phone):
    url = f"{DOOR}/walk-in/{world.api.link(seats())['id']}"
    assert phone.browser.get(url).status == 404
    phone.browser.request("POST", f"{url}/paid/cash", headers=phone.headers)
    assert world.api.seats()["sold"] == 0


def test_a_long_roster_prints_whole_and_names_its_filter(world):
    world.set_capacity(620)
    bring_in(world, "Name,Seats\nLou,600\nBo,20")  # no random code has L, O or U
    staff, url = world.staff(), "/staff/dates/wheel-march/roster?view=absent&q=lou"
    assert "only page 1" in staff.get(url).text_of("#printed")
    whole = staff.get(f"{url}&print=all")
    assert len(whole.html.select("tbody tr")) == 600
    assert whole.text_of("#printed").startswith("Not arrived, matching “lou”: 600 of 620 seats")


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
