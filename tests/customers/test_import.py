"""What an import of customers gives people, and what a second one does not."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from io import BytesIO
from unittest import mock

import pytest

from models import Balance
from models.database import db
from rules.actors import COMMAND_LINE
from rules.importing.customer_layout import customer_layout
from rules.importing.layout import Answers
from rules.importing.tables import find_table
from rules.sheets import read_sheets
from services.catalogue import catalogue
from services.checkout import corrections
from services.imports import customer_imports, customer_orders
from services.orders import orders
from services.upkeep import privacy
from tests.support.importing import customers_file, holdings, import_customers
from tests.support.price_list import balance, licence, price_list
from tests.support.studio import drop_in, studio
from tests.support.world import DAY, HOUR, ROOT

SAMPLE = (ROOT / "examples/imports/customers.csv").read_bytes()
HELD = [
    ("ann", "gift-card", "gift_card", 1250),
    ("ann", "numerical-pack", "access", None),
    ("ann", "three-pack", "credits", 2),
    ("bo", "verbal-pack", "access", None),
    ("cy", "drop-in", "credits", 1),
    ("zoe", "gift-card", "gift_card", 125_000),
    ("zoe", "three-pack", "credits", 16),
]
NOTHING = "Imported 0 new customers, £0 in gift balances and 0 owned products."


@pytest.fixture(autouse=True)
def with_a_pack(world):
    world.load(studio())


def order_of(world, email):
    [(public_id,)] = world.sql("SELECT public_id FROM orders WHERE email = :it", it=email)
    return world.api.order({"id": public_id})


def codes(world, kind):
    found = world.sql("SELECT code FROM grants WHERE kind = :it ORDER BY id", it=kind)
    return [code for (code,) in found]


def correct(world, email, to):
    public_id = order_of(world, email)["id"]
    with world.app.app_context():
        corrections.resend(orders.by_id(public_id), to, COMMAND_LINE)


def many(number):
    return customers_file(*(f"p{n}@example.com,,three-pack,2,2031-01-31,5" for n in range(number)))


def test_a_clean_file_comes_in_with_its_totals_and_no_mail_consent_or_revenue(world):
    before = world.dump()
    said = [" ".join(it.split()) for it in import_customers(world, SAMPLE, "--dry-run").split("\n")]
    assert said[1:-1] == [
        "Totals In the file To be added",
        "People 5 5",
        "Credits for Evening drop-in 1 1",
        "Credits for Three drop-ins 18 18",
        "Gift balances £1,262.50 £1,262.50",
        "Owned: Numerical reasoning pack 1 1",
        "Owned: Verbal reasoning pack 1 1",
        "Would import 5 new customers, 19 credits, £1,262.50 in gift balances and 2 owned "
        "products.",
    ]
    assert world.dump() == before
    assert "Imported 5 new customers, 19 credits" in import_customers(world, SAMPLE)
    world.wait(DAY)
    assert holdings(world) == HELD
    assert world.sql("SELECT name FROM customers ORDER BY email")[3:] == [
        ("Di Test",),
        ("Zoë Müller",),
    ]
    assert world.sql("SELECT on_sale FROM products WHERE slug = 'gift-card'") == [(False,)]
    tables = "jobs", "subscribers", "ledger", "receipts"
    assert [world.sql(f"SELECT * FROM {each}") for each in tables] == [[]] * 4
    assert world.mail.messages == []


def test_what_came_in_can_be_seen_spent_and_ended(world):
    import_customers(world, SAMPLE)
    order, [credits, _, for_a_class] = order_of(world, "ann@example.com"), codes(world, "credits")
    [card, _] = codes(world, "gift_card")
    assert order["id"] in world.signed_in("ann@example.com").get("/account").text
    page = world.visitor().get(order["url"]).text
    assert all(each in page for each in ("2 credits left", credits, "with £12.50 on it", card))
    assert "numerical-pack" in world.api.get("/entitlements?email=ann@example.com").text
    for code in (credits, for_a_class):
        assert world.api.checkout(drop_in(), code=code)["status"] == "paid"
    assert world.api.checkout({"product": "verbal-pack"}, gift_card=card)["status"] == "paid"
    assert (world.credits(), balance(world, card)) == (17, 250)
    staff = world.staff()
    assert staff.get(f"/staff/orders/{order['id']}").status == 200
    assert "ann@example.com" in staff.get("/staff/gift-cards").text_of("tbody")
    world.api.refund(order)
    assert (world.credits(), world.api.order(order)["status"]) == (16, "refunded")
    assert import_customers(world, SAMPLE).endswith(f"{NOTHING}\n")


def test_licences_get_keys_and_a_bundle_its_parts(world):
    world.load(price_list())
    kit = {"kind": "bundle", "name": "Kit", "price": 50, "contains": ["verbal-pack", "three-pack"]}
    world.load({"products": {"kit": kit}})
    rows = "a@x.org,,Glaze calculator (Team),,,", "b@x.org,,everything,,,5", "c@x.org,,kit,2,,"
    import_customers(world, customers_file(*rows))
    assert holdings(world) == [
        ("a", "glaze-app", "licence", None),
        ("b", "everything", "bundle", None),
        ("b", "gift", "gift_card", 500),
        ("b", "glaze-app", "licence", None),
        ("b", "numerical-pack", "access", None),
        ("b", "verbal-pack", "access", None),
        ("c", "kit", "bundle", None),
        ("c", "three-pack", "credits", 2),
        ("c", "verbal-pack", "access", None),
    ]
    assert [
        [licence(world, "activate", key, device).status_code for device in "xyz"]
        for key in codes(world, "licence")
    ] == [[200, 200, 200], [200, 200, 409]]
    assert NOTHING in import_customers(world, customers_file(*rows))


def test_credits_last_to_the_end_of_their_day_and_those_that_have_expired_stay_out(world):
    days = {"past": "2030-01-14", "today": "2030-01-15", "summer": "2030-06-30", "open": ""}
    content = customers_file(*(f"{name}@x.org,,,2,{day}," for name, day in days.items()))
    said = import_customers(world, content)
    assert "Row 2: its credits have expired" in said
    assert "Row 5: it has no expiry, so its credits last 90 days" in said
    assert "Credits that have expired 2 0" in " ".join(said.split())
    with world.app.app_context():
        found = db.session.query(Balance).order_by(Balance.id)
        assert [(each.grant.valid_until, bool(each.reminded_of)) for each in found] == [
            (datetime(2030, 1, 16, tzinfo=UTC), True),
            (datetime(2030, 6, 30, 23, tzinfo=UTC), False),
            (datetime(2030, 4, 15, 23, tzinfo=UTC), False),
        ]
    world.skip(14 * HOUR)
    said = import_customers(world, content)
    assert (NOTHING in said, "Changed" in said) == (True, False)


def test_the_same_file_sorted_and_saved_again_adds_nothing(world):
    rows = "a@x.org,A,three-pack,2,2031-01-31,5", "a@x.org,A,three-pack,2,2031-05-31,7.5"
    import_customers(world, customers_file(*rows, "b@x.org,B,verbal-pack,,,"))
    before = world.dump()
    again = (
        "Name;E-mail;Gift balance;Credits;Product;Expires\r\n"
        "Bo;b@x.org;;;Verbal reasoning pack;\r\n"
        "A;A@X.org;£7,50;2,0;three-pack;31.05.2031\r\nA;a@x.org;5,00;2;;31.01.2031\r\n"
    )
    said = import_customers(world, again.encode("utf-16"))
    assert ("Rows 2-4: skipped, as it was imported before" in said, NOTHING in said) == (True, True)
    assert ("Changed" in said, world.dump()) == (False, before)


def test_a_changed_balance_is_reported_and_only_what_is_new_is_added(world):
    import_customers(world, customers_file("a@x.org,,three-pack,5,2031-01-31,20"))
    rows = "a@x.org,,three-pack,5,2031-09-30,", "a@x.org,,three-pack,3,2031-01-31,15"
    said = import_customers(world, customers_file(*rows))
    assert "row 3 has 3 credits (Three drop-ins) until 31 January 2031, and it came in as 5" in said
    assert "row 3 has a gift balance of £15, and it came in as a gift balance of £20" in said
    assert [left for *_, left in holdings(world)] == [2000, 5, 5]
    assert NOTHING in import_customers(world, customers_file(*rows))
    said = import_customers(world, customers_file("a@x.org,,drop-in,5,2031-01-31,"))
    assert "may already have these credits" in said


def test_someone_who_was_erased_corrected_or_merged_is_not_brought_back(world):
    import_customers(world, SAMPLE)
    with world.app.app_context():
        privacy.erase("ann@example.com", COMMAND_LINE)
    correct(world, "bo@example.com", "bob@example.com")
    correct(world, "cy@example.com", "zoe@example.com")
    before = world.dump()
    mended = SAMPLE.replace(b"bo@", b"bob@").replace(b"cy@", b"zoe@")
    for content in (SAMPLE, mended, SAMPLE + b"ann@example.com,Ann,verbal-pack,,,"):
        assert (NOTHING in import_customers(world, content), world.dump()) == (True, before)
    import_customers(world, SAMPLE + b"bo@example.com,Bo,numerical-pack,,,")
    assert [slug for who, slug, *_ in holdings(world) if who == "bob"] == [
        "numerical-pack",
        "verbal-pack",
    ]


def test_two_imports_of_one_file_at_once_add_it_once(world):
    def carry_out(planned):
        with world.app.app_context():
            return customer_imports.carry_out(planned, COMMAND_LINE)

    with world.app.app_context():
        table = find_table(read_sheets(many(3)), customer_layout(catalogue.current()))
        planned = customer_imports.plan(table, Answers())
    with ThreadPoolExecutor(2) as pool:
        second, first = sorted(pool.map(carry_out, [planned] * 2))
    assert first.startswith("Imported 3 new customers, 6 credits")
    assert second.startswith(f"{NOTHING} Another import reached 3 people first.")
    assert world.credits() == 6


def test_a_large_file_takes_few_statements(world):
    with world.statements() as seen:
        said = import_customers(world, many(1100))
    assert "1100 new customers, 2200 credits, £5,500" in said
    assert (world.credits(), len(seen) < 200) == (2200, True)


def upload(staff, content):
    return staff.fill_in("/staff/customers/import", file=(BytesIO(content), "people.csv"))


def test_the_dashboard_asks_and_a_job_that_is_cut_short_finishes_the_rest(world, monkeypatch):
    monkeypatch.setattr(customer_imports, "_PEOPLE_AT_ONCE", 1)
    staff = world.staff("staff")
    page = upload(staff, many(2).replace(b"three-pack", b"Old card"))
    assert "no product called “Old card”" in page.text
    assert page.all("[name=import]") == []
    page = staff.press(page, "#update", **{"value-0": "three-pack"})
    assert "Credits for Three drop-ins 4 in the file, all to be added" in page.text_of("#totals")
    staff.press(page, "[name=import]")
    with mock.patch.object(customer_orders, "keys_in_use", side_effect=[set(), OSError]):
        world.work()
    assert world.credits() == 2
    world.wait(HOUR)
    said = staff.get(page.url).text
    assert (world.credits(), "It was interrupted" in said) == (4, True)
    assert world.sql("SELECT content, answers FROM uploads") == [(None, None)]


def test_a_preview_that_has_gone_stale_imports_nothing(world):
    staff = world.staff()
    page = upload(staff, customers_file("a@x.org,,,2,,"))
    staff.press(page, "[name=import]")
    world.load(price_list())  # which has a second pack
    world.work()
    assert ("Nothing was imported" in staff.get(page.url).text, holdings(world)) == (True, [])
