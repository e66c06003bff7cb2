"""An order keeps the source and the campaign of the link that brought its buyer."""

from urllib.parse import urlencode

import pytest
from flask import template_rendered

from tests.support.clients import PACK
from tests.support.large_shop import large_catalogue
from tests.support.stripe_side import INDIA, INDIA_DECLINED, US
from tests.support.world import DAY, HOUR

SPRING = "utm_source=newsletter&utm_campaign=spring&utm_medium=email"
TAGS = {"utm_source": "newsletter", "utm_campaign": "spring"}
KEPT, NONE = ("newsletter", "spring"), (None, None)


def tags(world):
    return world.sql("SELECT utm_source, utm_campaign FROM orders ORDER BY id")


@pytest.mark.parametrize(
    "landing", ["/", "/pricing", "/products/wheel-taster", "/schedule", "/buy/verbal-pack", "/gone"]
)
def test_they_are_kept_from_any_page_until_the_checkout(world, landing):
    visitor = world.visitor()
    visitor.get(f"{landing}?{SPRING}")
    visitor.get("/schedule?class=wheel-taster&utm_source=")
    visitor.check_out(visitor.add())
    assert tags(world) == [KEPT]


def test_the_last_link_counts_for_thirty_days(world):
    early, late = world.visitor(), world.visitor()
    for visitor in (early, late):
        visitor.get(f"/?{SPRING}")
        visitor.get("/?utm_source=radio")
    world.skip(30 * DAY - HOUR)
    early.check_out(early.add())
    world.skip(HOUR)
    late.check_out(late.add())
    assert tags(world) == [("radio", None), NONE]


def test_what_is_no_page_of_the_shop_keeps_none(world):
    visitor = world.visitor()
    for path in ("/embed/prices", "/static/icon.svg"):
        assert "Set-Cookie" not in visitor.get(f"{path}?{SPRING}").headers
    visitor.get(f"/staff/login?{SPRING}")
    visitor.check_out(visitor.add())
    assert tags(world) == [NONE]


def test_a_campaigns_visitor_has_the_cached_page_and_leaves_nothing_in_it(world):
    world.load(large_catalogue(30, 0, 1))
    world.visitor().get(f"/pricing?{SPRING}")
    rendered = []
    with template_rendered.connected_to(lambda _, template, **__: rendered.append(template)):
        with world.statements() as run:
            assert world.visitor().get("/pricing?utm_source=radio").status == 200
        page = world.visitor().get("/pricing")
    assert (rendered, len(run)) == ([], 1)
    assert page.html.select_one("[rel=next]")["href"] == "/pricing?page=2"
    assert "newsletter" not in page.response.text


def test_a_second_try_keeps_those_of_the_first(world):
    order = world.api.checkout(PACK, country="IN", **TAGS)
    world.stripe.pay(order["checkout_url"], US)
    world.finish()
    visitor = world.visitor("IN")
    visitor.get("/?utm_source=radio")
    visitor.check_out(visitor.get(f"{order['url']}/again"))
    world.buy(PACK, country="IN", card=US, email="other@example.com", utm_campaign="autumn")
    world.staff().act("/staff/refusals", "/link")
    assert tags(world) == [KEPT, KEPT, (None, "autumn"), (None, "autumn")]


def test_they_are_cut_short_and_stay_text(world):
    source, campaign = '=HYPERLINK("x")\n<b>\x00', "é" * 3000
    visitor, staff = world.visitor(), world.staff()
    visitor.get(f"/?{urlencode({'utm_source': source, 'utm_campaign': campaign})}")
    visitor.check_out(visitor.add())
    order = world.api.checkout(PACK, utm_source=source, utm_campaign=campaign)
    kept = '=HYPERLINK("x") <b>', "é" * 100
    assert tags(world) == [kept, kept]
    for url in ("/staff/funnel", f"/staff/orders/{order['id']}"):
        assert set(kept) <= set(staff.get(url).all("bdi"))
    for url in ("/staff/orders?format=csv", "/staff/funnel?format=csv&by=campaign"):
        row = staff.spreadsheet(url)[0]
        assert (row["Source"], row["Campaign"]) == (f"'{kept[0]}", kept[1])
    assert world.api.try_checkout(PACK, utm_source=7).status_code == 422


def test_the_funnel_gives_what_each_brought_in(world):
    staff = world.staff()
    world.buy(PACK)
    assert staff.get("/staff/funnel").all("#campaigns") == []
    world.buy(PACK, **TAGS)
    world.buy(PACK, country="IN", card=INDIA, **TAGS)  # ₹630 at 120 is £5.25
    world.buy(PACK, country="IN", card=US, **TAGS)
    world.buy(PACK, country="IN", card=INDIA_DECLINED, **TAGS)
    world.api.refund(world.buy(PACK, utm_source="newsletter"))
    world.finish()
    page = staff.get("/staff/funnel")
    assert page.all("#campaigns tbody tr") == [
        "newsletter spring 4 1 1 2 £20.25",
        "newsletter None 1 0 0 1 £0",
        "None None 1 0 0 1 £15",
    ]
    page = staff.get("/staff/funnel?q=spring")
    [row] = staff.spreadsheet(page.html.select_one("#export-campaigns")["href"])
    assert (row["Checkouts"], row["Paid"], row["Revenue"]) == ("4", "2", "20.25")


def test_they_are_exported_and_erased_with_their_buyer(world):
    world.buy(PACK, **TAGS)
    owner = world.staff()
    [order] = owner.fill_in("/staff/privacy", email="buyer@example.com").response.json["orders"]
    assert (order["utm_source"], order["utm_campaign"]) == KEPT
    owner.fill_in("/staff/privacy", "#erasing .primary", erase="buyer@example.com")
    assert tags(world) == [NONE]


def test_an_abandoned_checkout_stays_with_its_campaign_for_the_years_funnel(world):
    world.api.checkout(PACK, **TAGS)
    for _ in range(3):
        world.wait(91 * DAY)
        world.finish()
    assert world.sql("SELECT email, utm_campaign FROM orders") == [("", "spring")]
