"""What a page costs must not follow the size of the shop. `make bench` has the times."""

import gzip
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from bench import history
from gateways import clock
from models.database import db
from rules.countries import in_sentence
from services import search, worker
from services.context import context
from services.nurture import news
from services.reports import members
from services.set_up import going_live
from tests.support.clients import PACK, seats
from tests.support.door import Phone
from tests.support.importing import bring_in
from tests.support.large_shop import BIG_DATE, bookings, countries, large_catalogue
from tests.support.members import load_memberships
from tests.support.people import ANN, NEWS, bring_in_people, page_of
from tests.support.price_list import price_list
from tests.support.studio import COURSE, studio

GZIP = {"Accept-Encoding": "gzip, br"}


@contextmanager
def sqlite_steps(world):
    """Counts the work of SQLite's virtual machine, which is the same on any computer."""
    steps = []

    def watch(connection, *_):
        connection.set_progress_handler(lambda: steps.append(100), 100)

    def leave(connection, *_):
        connection.set_progress_handler(None, 0)

    with world.app.app_context():
        engine = db.engine
    for name, listener in (pairs := (("checkout", watch), ("checkin", leave))):
        sa.event.listen(engine, name, listener)
    yield steps
    for name, listener in pairs:
        sa.event.remove(engine, name, listener)


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_storefront_pages_cost_no_more_beside_many_dates_and_a_large_import(world):
    visitor = world.visitor()
    visitor.book()

    def costs():
        found = {}
        for path in ("/products/wheel-taster", "/products/numerical-pack", "/cart", "/pricing"):
            visitor.get(path)
            with sqlite_steps(world) as steps:
                visitor.get(path)
            found[path] = sum(steps)
        with sqlite_steps(world) as steps:
            rival = world.visitor()
            assert rival.check_out(rival.get("/buy/wheel-march")).status == 303
        return found | {"checkout": sum(steps)}

    world.load(large_catalogue(30, 0, 6))
    before = costs()
    world.load(large_catalogue(60, 0, 40))
    bring_in(world, bookings(2000), BIG_DATE)
    assert {path: cost for path, cost in costs().items() if cost > before[path] * 1.5 + 500} == {}
    with sqlite_steps(world) as steps:
        visitor.get("/embed/prices")  # the one page that has every date
    assert sum(steps) < 200 * 30 * 40


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_a_customers_page_and_an_email_of_news_cost_no_more_beside_a_large_import(world):
    world.load(large_catalogue(1, 0, 1))
    world.buy(PACK, seats(1, BIG_DATE), email=ANN)
    staff, pages = world.staff(), ("/staff/customers", page_of(world, ANN))

    def costs(subject):
        with world.app.app_context():
            assert search.catch_up()  # as the worker does within seconds
        staff.fill_in(NEWS, subject=subject, message="It is out.")
        with sqlite_steps(world) as steps:
            assert [staff.get(page).status for page in pages] == [200, 200]
            with world.app.app_context():
                worker.run_bulk_mail_jobs()
        assert world.mail.subjects[-1] == subject
        return sum(steps)

    bring_in(world, bookings(60), BIG_DATE)
    before = costs("Version 2")
    bring_in(world, bookings(1000), BIG_DATE)
    assert costs("Version 3") < before * 1.2 + 500


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_staffs_pages_cost_no_more_with_a_longer_history(world, monkeypatch):
    world.audited = False  # copied rows take no seats, and Stripe knows nothing of them
    monkeypatch.setattr(search, "_RARE", 20)
    monkeypatch.setattr(news, "_SALES_FOR_A_GLANCE", 20)
    monkeypatch.setattr(going_live, "_MOST_COUNTED", 20)
    load_memberships(world)
    world.load(price_list())
    orders = [
        world.buy(PACK, code=world.api.issue_code(percent=10)),
        world.buy({"product": "gift", "gift": {"email": "bo@example.com"}}),
        world.buy({"product": "club"}),
        world.buy(seats()),
    ]
    with world.app.app_context():
        templates = [history.rows_of(order["id"]) for order in orders]
    owner, now = world.staff(), clock.now()
    searches = ("nobody", "no6buyer", "example.com")
    pages = [
        NEWS,
        "/staff/codes",
        "/staff/setup/live",
        "/staff/dates/teachers?from=2029-12-15",
        page_of(world, "buyer@example.com"),
        *(f"/staff/{name}?q={word}" for name in ("customers", "members") for word in searches),
    ]
    # The figures above the list are sums over every member.
    monkeypatch.setattr(members, "figures", lambda: members.Figures({}, 0, 0, 0, 0))

    def costs(numbers):
        history.add_copies(world, templates, numbers, lambda days: now - timedelta(days))
        found = {}
        for path in pages:
            owner.get(path)
            with sqlite_steps(world) as steps:
                assert owner.get(path).status == 200
            found[path] = sum(steps)
        return found

    before, after = costs(range(240)), costs(range(240, 1000))
    assert {
        path: (cost, after[path]) for path, cost in before.items() if after[path] > cost * 1.2 + 300
    } == {}


def test_a_count_that_stops_early_says_so_and_news_is_counted_whole_before_it_goes(
    world, monkeypatch
):
    monkeypatch.setattr(news, "_SALES_FOR_A_GLANCE", 2)
    monkeypatch.setattr(going_live, "_MOST_COUNTED", 2)
    for name in ("ann", "bo", "cy"):
        world.buy(PACK, email=f"{name}@example.com")
    owner = world.staff()
    assert "the 2 paid orders or more that" in owner.get("/staff/setup/live").text_of("main")
    assert "at least 2 owners" in owner.get(NEWS).text_of("#audience")
    asked = owner.fill_in(NEWS, "main .primary", agree=False, subject="Hello", message="It is out.")
    assert "It goes to 3 owners" in asked.text_of("#audience")


def test_the_index_finds_a_late_name_a_membership_and_a_gifts_recipient(world):
    load_memberships(world)
    world.load(price_list())
    bring_in_people(world, {ANN: None})
    owner, gift = world.staff(), {"product": "gift", "gift": {"email": ANN}}

    def found(name, text):
        return len(owner.get(f"/staff/{name}?q={text}").all("tbody tr"))

    assert (found("customers", "nn@exam"), found("customers", "oppel")) == (1, 0)
    number = world.buy({"product": "club"}, email=ANN, name="Ann Köppel")["membership"]
    assert (found("customers", "oppel"), found("members", number[-8:])) == (1, 1)
    world.buy(gift)
    waiting = owner.get(page_of(world, ANN)).all("#gift-balance")
    assert found("orders", ANN) == 1  # and the search has indexed the gift
    assert owner.get(page_of(world, ANN)).all("#gift-balance") == waiting == ["£50"]


@pytest.mark.parametrize("new_database", ["postgresql"], indirect=True)
def test_postgresql_does_not_compile_queries(world):
    assert world.sql("SELECT current_setting('jit')") == [("off",)]


def test_the_pricing_page_and_the_catalogue_are_bounded_and_reach_every_product(world):
    world.load(large_catalogue(110, 60, 8))
    visitor, owner, seen = world.visitor(), world.staff(), []
    page = visitor.get("/pricing")
    while True:
        seen += page.all("article h3")
        assert len(page.response.data) < 100_000
        if not (following := page.html.select_one("[rel=next]")):
            break
        page = visitor.get(following["href"])
    assert (len(seen), len(set(seen))) == (110 + len(sample_on_sale(world)),) * 2
    assert visitor.get("/pricing?page=999").all("article h3") == page.all("article h3")
    for path in ("/staff/catalogue", "/staff/catalogue/regions/india/edit"):
        assert len(owner.get(path).response.data) < 100_000
    assert "Product 109" in owner.get("/staff/catalogue?page=3").text
    assert owner.get("/staff/catalogue?q=PRODUCT+77").all("tr a[href*=products]")[0] == "Product 77"

    for country in countries(60):
        assert f"off in {in_sentence(country)}" in world.visitor(country).get("/pricing").text
    with world.app.app_context():
        assert 100_000 < len(repr([kept[2] for kept in context().rendered.values()])) < 400_000


def sample_on_sale(world):
    prices = world.api.get("/prices").json["products"]
    return [each for each in prices if not each["name"].startswith("Product ")]


def test_the_next_dates_leave_out_those_past_their_cut_off_and_keep_a_course_whole(world):
    document = large_catalogue(1, 0, 9)
    document["products"]["hall"]["cutoff_minutes"] = 7 * 24 * 60
    world.load(studio())
    world.load(document)
    world.set_clock(datetime(2030, 1, 31, tzinfo=UTC))
    page = world.visitor().get("/pricing")
    assert [each["id"] for each in page.html.select(".next-classes li")][:4] == [
        f"hall-{n}" for n in (1, 2, 3, 4)
    ]
    assert "Starts: 21 Mar 2030, 19:00" in page.text_of("#beginners")
    assert len(world.visitor().get("/products/beginners").all(".dates time")) == len(COURSE)


def test_an_unchanged_door_poll_is_a_304_of_two_statements_and_any_change_shows(world):
    order, staff, phone = world.buy(seats(3)), world.staff(), Phone(world)
    first, second, third = order["passes"]
    version = phone.get("list").headers["ETag"]

    def changed():
        nonlocal version
        answer = phone.get("list", **{"If-None-Match": version})
        version = answer.headers["ETag"]
        return {200: True, 304: False}[answer.status_code]

    world.buy(seats(1, "wheel-april"))
    with world.statements() as run:
        assert not changed()
    assert len(run) == 2
    line = world.sql("SELECT line_id FROM grants WHERE code = :code", code=third)[0][0]
    for change in (
        lambda: world.api.scan(first),
        lambda: phone.undo(order),
        lambda: phone.post("name", party=order["id"], seat=phone.seats(order)[0], name="Ann"),
        lambda: staff.fill_in("/door/wheel-march/walk-in", name="Gil"),
        lambda: world.api.refund(order, passes=[second]),
        lambda: staff.fill_in(f"/staff/dates/lines/{line}/move", date="wheel-april"),
        lambda: world.buy(seats(), email="bo@example.com"),
        lambda: staff.fill_in("/staff/privacy", "#erasing .primary", erase="bo@example.com"),
        lambda: world.set_capacity(9),
        lambda: world.api.post("/dates/wheel-march/cancel"),
    ):
        change()
        assert (changed(), changed()) == (True, False)
    phone.browser.act("/staff/profile", "/logout")
    assert phone.get("list", **{"If-None-Match": version}).status_code == 401


@pytest.mark.parametrize("path", ["/pricing", "/static/css/base.css", "/api/v1/openapi.json"])
def test_text_is_compressed_for_a_browser_that_takes_it(world, path):
    client = world.visitor().client
    plain, packed = (client.get(path, headers=each, buffered=True) for each in ({}, GZIP))
    assert (plain.content_encoding, packed.content_encoding) == (None, "gzip")
    assert len(gzip.decompress(packed.data)) == len(plain.data) > 2 * len(packed.data)
    assert ("Accept-Encoding" in plain.vary, packed.content_length) == (True, len(packed.data))
    if packed.headers.get("ETag"):
        again = GZIP | {"If-None-Match": packed.headers["ETag"]}
        assert client.get(path, headers=again, buffered=True).status_code == 304


def test_a_page_that_another_site_puts_text_into_is_not_compressed(world):
    client, headers = world.visitor().client, GZIP | {"Sec-Fetch-Site": "cross-site"}
    assert client.get("/pricing?code=GUESS", headers=headers).content_encoding is None
    assert client.get("/pricing", headers=headers).content_encoding == "gzip"
