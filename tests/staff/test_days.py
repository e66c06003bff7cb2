"""From and To, on every list."""

from datetime import UTC, datetime

import pytest

from tests.support.clients import PACK, seats
from tests.support.members import Member, load_memberships
from tests.support.people import NEWS
from tests.support.price_list import GIFT, price_list
from tests.support.stripe_side import US
from tests.support.world import DAY, HOUR, MINUTE, sample

HTMX = {"HX-Request": "true"}


def names(staff, query):
    """On the page, in its fragment and in its export, which must agree."""
    url = f"/staff/orders?{query}"
    page = staff.get(url)
    exported = staff.spreadsheet(page.html.select_one("#export")["href"])
    shown = page.all("tbody bdi")[::-1]
    assert staff.get(url, headers=HTMX).all("tbody bdi")[::-1] == shown
    assert [row["Name"] for row in exported] == shown
    return shown


@pytest.mark.parametrize(
    ("zone", "day", "start", "end"),
    [
        ("Europe/London", "2030-03-31", "2030-03-31T00:00", "2030-03-31T23:00"),  # 23 hours
        ("Europe/London", "2030-10-27", "2030-10-26T23:00", "2030-10-28T00:00"),  # 25 hours
        ("America/Santiago", "2030-09-08", "2030-09-08T04:00", "2030-09-09T03:00"),  # no midnight
    ],
)
def test_a_day_is_whole_in_the_shops_time_zone(world, zone, day, start, end):
    world.load({"shop": sample()["shop"] | {"timezone": zone}})
    for moment, pair in ((start, ("Before", "First")), (end, ("Last", "After"))):
        world.set_clock(datetime.fromisoformat(moment).replace(tzinfo=UTC))
        world.skip(-1)
        for name in pair:
            world.api.checkout(PACK, name=name)
            world.skip(1)
    staff = world.staff()
    assert names(staff, f"from={day}&to={day}") == ["First", "Last"]
    assert names(staff, f"from={day}&to=") == ["First", "Last", "After"]
    assert names(staff, f"to={day}") == ["Before", "First", "Last"]


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "America/Los_Angeles"])
def test_the_ends_of_the_calendar_do_not_overflow(world, zone):
    world.load({"shop": sample()["shop"] | {"timezone": zone}})
    world.api.checkout(PACK, name="Ann")
    staff = world.staff()
    assert names(staff, "from=0001-01-01&to=9999-12-31") == ["Ann"]
    for query in ("from=9999-12-31", "to=0001-01-01"):
        page = staff.get(f"/staff/orders?{query}")
        assert page.text_of("#results .card") == "Nothing in this list is within those days."


def test_orders_go_by_the_day_placed_or_the_day_paid(world):
    link = world.api.link(PACK, name="Slow")
    world.api.link(PACK, name="Never")
    world.skip(DAY)
    world.stripe.pay(world.visitor().fill_in(link["url"], "button[name=method]").location)
    world.finish()
    staff = world.staff()
    assert names(staff, "to=2030-01-15") == ["Slow", "Never"]
    assert names(staff, "dated=paid&to=2030-01-15") == []
    assert names(staff, "dated=paid&from=2030-01-16&to=2030-01-16") == ["Slow"]
    page = staff.get("/staff/orders?dated=paid&from=2030-01-16")
    assert (page.all("option[selected]"), page.value("from")) == (["Paid"], "2030-01-16")
    assert "paid 16 Jan 2030, 10:20" in page.text_of("tbody")


def test_days_go_with_a_search_a_tab_and_the_next_page(world):
    world.buy(PACK, name="Ann Early")
    world.skip(DAY)
    world.buy(PACK, name="Ann Paid")
    for number in range(51):
        world.api.link(PACK, name=f"Bo {number}")
    staff = world.staff()
    assert names(staff, "from=2030-01-16&q=ann") == ["Ann Paid"]
    assert names(staff, "to=2030-01-15&view=paid") == ["Ann Early"]
    first = staff.get("/staff/orders?from=2030-01-16")
    assert staff.get(first.html.select_one("#next")["href"]).all("tbody bdi") == [
        "Bo 0",
        "Ann Paid",
    ]
    elsewhere = staff.get("/staff/orders?to=2030-01-15&view=pending")
    assert elsewhere.all("#found-under a") == ["All", "Paid"]


@pytest.mark.parametrize(
    ("query", "problem"),
    [
        ("from=2030-02-30", "From is not a day in the calendar."),
        ("to=10000-01-01", "To is not a day in the calendar."),
        ("to=%00<b>", "To is not a day in the calendar."),
        (
            "from=2030-02-01&to=2030-01-01",
            "From is 1 February 2030, which is after To, 1 January 2030.",
        ),
    ],
)
def test_days_that_make_no_sense_give_a_message_and_no_rows(world, query, problem):
    world.api.checkout(PACK)
    staff, url = world.staff(), f"/staff/orders?{query}"
    for page in (staff.get(url), staff.get(url, headers=HTMX), staff.get(f"{url}&format=csv")):
        assert (page.status, page.response.mimetype) == (422, "text/html")
        assert page.text_of("#days-problem").startswith(problem)
        assert page.all("tbody, #export") == []


def test_every_list_has_a_labelled_date_that_filters_it_and_its_export(world):
    world.configure(app_webhook_url=f"{world.rig.sandbox.url}/no-app")
    load_memberships(world)
    world.load({"products": {"gift": price_list()["products"]["gift"]}})
    owner = world.staff()
    owner.fill_in("/staff/nurture/steps/new", hours="0", subject="Hello", message="Hi")
    world.visitor().fill_in("/offers", email="curious@example.com")
    world.buy(PACK, code=world.api.issue_code(percent=10))
    world.buy(GIFT)
    world.buy(PACK, country="IN", card=US, code=world.api.issue_code(percent=5))
    Member(world)
    owner.fill_in(NEWS, subject="Version 2", message="It is out.")
    world.api.checkout(seats())
    world.wait(HOUR)
    world.api.link(seats())
    today = {
        "orders?": "Placed",
        "holds?": "Placed",
        "holds?view=lapsed": "Lapsed",
        "refusals?": "Refused",
        "codes?": "Used or released",
        "codes?view=released": "Released",
        "codes?view=redeemed": "Issued",
        "gift-cards?": "Issued",
        "customers?": "Added",
        "customers?dated=last+order": "Last order",
        "members?": "Joined",
        "activity?": "Happened",
        "events?": "Made",
        "nurture?": "Asked",
        "news?": "Written",
    }
    lists = [(path, label, "2030-01-15") for path, label in today.items()]
    lists.append(("members?dated=paid+until", "Paid until", "2030-02-15"))
    for path, label, day in lists:

        def found(query, path=path):
            url = f"/staff/{path}&{query}"
            return len(owner.get(url).all("tbody tr")), len(owner.spreadsheet(f"{url}&format=csv"))

        assert owner.get(f"/staff/{path}").text_of("#dated, .days [selected]") == label
        assert found(f"from={day}&to={day}") == found("") != (0, 0), path
        assert found(f"to={day[:-2]}14") == found(f"from={day[:-2]}16") == (0, 0), path
        assert owner.get(f"/staff/{path}&from=soon").status == 422, path


def test_rosters_go_by_the_day_of_the_class(world):
    world.set_clock(datetime(2030, 3, 11, tzinfo=UTC))
    staff, march = world.staff(), "/staff/dates?from=2030-03-01&to=2030-03-31&format=csv"
    found = {
        view: [row["Ref"] for row in staff.spreadsheet(f"{march}&view={view}")]
        for view in ("", "past", "all")
    }
    assert found == {
        "": ["interview-march"],
        "past": ["wheel-march"],
        "all": ["wheel-march", "interview-march"],
    }


def test_news_is_searched_and_exported(world):
    world.buy(PACK)
    staff = world.staff()
    for subject in ("Café notes", "=Version 2"):
        staff.fill_in(NEWS, subject=subject, message="It is out.")
        world.wait(MINUTE)
    assert staff.get("/staff/news?q=cafe").all("tbody summary") == ["Café notes"]
    exported = staff.spreadsheet("/staff/news?format=csv&q=numerical")
    assert [(row["Subject"], row["Owners"]) for row in exported] == [
        ("Café notes", "1"),
        ("'=Version 2", "1"),
    ]
