"""Classes, seats and attendance by teacher."""

from datetime import UTC, datetime

import pytest
from pydantic import SecretStr

from tests.support.clients import seats
from tests.support.door import Phone, tapped
from tests.support.world import sample

REPORT = "/staff/dates/teachers"


@pytest.fixture
def term(world):
    """Ann teaches the tasters, but for the one on 4 February."""
    dates = [
        {"ref": f"feb-{day}", "starts": f"2030-02-0{day} 10:00", "capacity": 8}
        for day in range(1, 5)
    ]
    dates[3]["teacher"] = "=Zoë <b>"
    taster = sample()["products"]["wheel-taster"]
    taster |= {"teacher": "Ann", "dates": [*dates, *taster["dates"]]}
    world.load({"products": {"wheel-taster": taster}})


def go_to(world, day, hour):
    world.set_clock(datetime(2030, 2, day, hour, tzinfo=UTC))


def figures(staff, query=""):
    rows = staff.spreadsheet(f"{REPORT}?format=csv&{query}")
    return {name: ",".join(rest) for name, *rest in map(dict.values, rows)}


def test_each_teacher_has_their_classes_seats_and_attendance(world, term):
    four, two = world.buy(seats(4, "feb-1")), world.buy(seats(2, "feb-1"))
    world.api.refund(two, passes=two["passes"][:1])
    world.buy(seats(3, "feb-2"))  # nobody is checked in
    world.buy(seats(2, "feb-3"))
    world.api.post("/dates/feb-3/cancel")
    hers = world.buy(seats(2, "feb-4"))
    world.buy(seats(1))
    world.finish()
    go_to(world, 1, 10)
    phone = Phone(world, "feb-1")
    for code in (*four["passes"][:3], two["passes"][1]):
        assert world.api.scan(code, "feb-1") == "admitted"
    phone.undo(two)
    phone.sync(tapped(four, phone.seats(four)[0]))  # a second time, by a phone with no signal
    go_to(world, 4, 10)
    Phone(world, "feb-4", "other@shop.example").admit(hers, None, None)
    go_to(world, 5, 10)
    world.api.checkout(seats(2))  # only held
    staff = world.staff("staff")
    link = staff.get("/staff/dates").html.find("a", string="By teacher")
    assert staff.get(link["href"]).all("tbody tr") == [
        "=Zoë <b> 1 2 of 8 (25% full) 2 100% (0 no-shows) None",
        "Ann 4 (2 to come) 9 of 32 (28% full) 3 60% (2 no-shows) (3 seats not recorded) "
        "1 class (2 seats)",
        "No teacher named 1 (1 to come) 0 of 40 (0% full) 0 No figure None",
    ]
    assert figures(staff, "from=2030-02-01&to=2030-02-04") == {
        "'=Zoë <b>": "1,0,8,2,25,2,0,0,100,0,0",
        "Ann": "2,0,16,8,50,3,2,3,60,1,2",
    }
    assert figures(staff, "from=2030-02-03&to=2030-02-03") == {"Ann": "0,0,0,0,,0,0,0,,1,2"}
    assert list(figures(staff, "q=zoe")) == ["'=Zoë <b>"]
    assert staff.get(f"{REPORT}?from=2030-02-04&to=2030-02-01&format=csv").status == 422


def test_it_opens_on_the_last_30_days_and_empty_days_count_every_class(world, term):
    world.buy(seats(2, "feb-1"))
    world.set_clock(datetime(2030, 3, 5, 12, tzinfo=UTC))
    staff = world.staff("staff")
    opened = staff.get(REPORT)
    assert opened.html.find("input", {"name": "from"})["value"] == "2030-02-03"
    assert opened.all("tbody tr")[1].startswith("Ann 3 (2 to come) 0 of 24")
    assert staff.get(f"{REPORT}?from=&to=").all("tbody tr")[1].startswith("Ann 5 (2 to come) 2 of")


def test_nobody_is_a_no_show_until_the_class_is_over(world, term):
    order = world.buy(seats(2, "feb-1"))
    go_to(world, 1, 11)
    world.api.scan(order["passes"][0], "feb-1")
    staff = world.staff()
    assert figures(staff, "to=2030-02-01") == {"Ann": "1,1,8,2,25,1,0,0,,0,0"}
    go_to(world, 1, 12)
    assert figures(staff, "to=2030-02-01") == {"Ann": "1,0,8,2,25,1,1,0,50,0,0"}


def test_test_orders_are_left_out_once_the_shop_is_live(world, term):
    world.api.scan(world.buy(seats(2, "feb-1"))["passes"][0], "feb-1")
    world.buy(seats(1, "feb-2"))
    world.api.post("/dates/feb-2/cancel")
    world.finish()
    staff = world.staff()
    assert figures(staff, "to=2030-02-02") == {"Ann": "1,1,8,2,25,1,0,0,,1,1"}
    world.configure(stripe_secret_key=SecretStr("sk_live_tests"))
    assert figures(staff, "to=2030-02-02") == {"Ann": "1,1,8,0,0,0,0,0,,1,0"}


def test_a_products_new_teacher_has_only_its_dates_to_come(world, term):
    go_to(world, 2, 12)
    world.load(
        {"products": {"wheel-taster": sample()["products"]["wheel-taster"] | {"teacher": "Bo"}}}
    )
    classes = {name: row.split(",")[0] for name, row in figures(world.staff()).items()}
    assert (classes["Ann"], classes["Bo"]) == ("2", "3")
