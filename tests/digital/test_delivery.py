import json
from io import BytesIO

import pytest

from rules.qr import qr_png
from tests.support.clients import PACK, seats
from tests.support.mailbox import link_in
from tests.support.stripe_side import INDIA
from tests.support.world import HOUR, sample

FILES = "/staff/catalogue/products/numerical-pack/files"
BIG = b"%PDF" + bytes(2_000_000)


def with_changes(world, table, slug, **changes):
    document = sample()
    (document[table][slug] if slug else document[table]).update(changes)
    world.load(document)


def test_a_file_and_an_access_link_reach_only_a_paid_order_and_stop_after_a_refund(world):
    with_changes(world, "products", "numerical-pack", access_link="https://app.example/secret")
    world.load(sample())  # a file that leaves the link out keeps it
    world.staff().fill_in(FILES, file=(BytesIO(BIG), "../Papers – 1.pdf"))
    paid, visitor = world.buy(PACK, seats()), world.visitor()
    access, download = (
        link["href"] for link in visitor.get(paid["url"]).html.select(".downloads a")
    )
    answer = visitor.get(download)
    assert (access, answer.response.data == BIG) == ("https://app.example/secret", True)
    assert answer.headers["Content-Disposition"].endswith("UTF-8''Papers%20%E2%80%93%201.pdf")
    assert visitor.get(download, headers={"Range": "bytes=0-3"}).response.data == b"%PDF"

    world.api.refund(paid, products=["numerical-pack"])
    for order in (paid, world.api.checkout(PACK), world.buy({"product": "verbal-pack"})):
        assert visitor.get(f"{order['url']}/files/{download.rpartition('/')[2]}").status == 404
    for url in (paid["url"], "/pricing", "/products/numerical-pack", "/embed/prices"):
        assert "app.example" not in visitor.get(url).response.text


def test_a_sign_in_link_survives_a_scanner_works_once_and_reveals_nobody(world):
    order, visitor = world.buy(seats()), world.visitor()
    answers = {
        visitor.fill_in("/account", email=email).text
        for email in ("Buyer@example.com", "who@example.com")
    }
    world.work()
    [_, message] = world.mail.messages
    scanner = world.visitor()
    scanner.get(link_in(message))
    assert (len(answers), order["id"] in scanner.get("/account").text) == (1, False)
    assert f"pass {order['passes'][0]}" in visitor.fill_in(link_in(message)).text
    assert scanner.fill_in(link_in(message)).status == 404
    thief = world.thief(visitor)
    assert order["id"] in thief.get("/account").text
    assert order["id"] not in visitor.act("/account", "/sign-out").text
    assert order["id"] not in thief.get("/account").text


def test_a_sign_in_link_lasts_an_hour_and_an_address_cannot_be_flooded(world):
    world.buy(PACK)
    assert [
        world.visitor().fill_in("/account", email="buyer@example.com").status for _ in range(7)
    ] == [200] * 6 + [429]
    world.work()
    world.skip(HOUR)
    assert world.visitor().fill_in(link_in(world.mail.messages[-1])).status == 404


def test_a_signed_in_buyer_is_warned_before_buying_what_they_own(world):
    order = world.buy(PACK)
    visitor = world.signed_in()
    assert "You already own this" in visitor.add().text
    world.api.refund(order)
    assert "You already own this" not in visitor.add().text


@pytest.mark.parametrize(
    ("path", "total"), [("numerical-pack?", "£13.50"), ("wheel-march?seats=2&", "£81")]
)
def test_a_buy_link_fills_the_cart_with_its_code_and_holds_nothing(world, path, total):
    code = world.api.issue_code(percent=10)
    assert (
        world.visitor().get(f"/buy/{path}code={code.lower()}").text_of(".total") == f"Total {total}"
    )
    assert world.sql("SELECT count(*) FROM orders") == [(0,)]


def test_a_product_page_has_its_image_and_structured_data_at_standard_prices(world):
    with_changes(world, "products", "numerical-pack", description="</script><b>")
    gallery, image = FILES.replace("/files", "/gallery"), (BytesIO(qr_png("x")), "a.png")
    world.staff().fill_in(gallery, "form:has(#pictures) .primary", pictures=image)
    page = world.visitor("IN").get("/products/numerical-pack")
    data = json.loads(page.html.select_one("[type='application/ld+json']").string)
    assert (page.text_of(".price"), data["offers"]["price"], data["offers"]["priceCurrency"]) == (
        "₹630",
        "15",
        "GBP",
    )
    assert (data["description"], world.visitor().get(data["image"]).headers["Content-Type"]) == (
        "</script><b>",
        "image/jpeg",
    )


def test_with_stripe_tax_the_total_stands_and_receipts_and_credit_notes_add_up(world):
    world.configure(stripe_tax=True)
    with_changes(world, "shop", None, seller="Kiln Ltd\nVAT 123")
    world.buy(PACK, country="IN", card=INDIA)
    order = world.buy(
        seats(3), country="GB", code=world.api.issue_code(amount=1000, currency="GBP")
    )
    for code in order["passes"]:
        world.api.refund(order, passes=[code])
    world.finish()
    with_changes(world, "shop", None, seller="Renamed Ltd")
    visitor = world.visitor()
    pages = [
        visitor.get(link["href"])
        for link in visitor.get(order["url"]).html.select("a[href*=receipts]:not([href$=pdf])")
    ]
    assert [page.text_of("h1") for page in pages] == [
        "Receipt TEST-R-000002",
        *(f"Credit note TEST-C-00000{n}" for n in (1, 2, 3)),
    ]
    assert [page.all("tfoot td")[2:4] for page in pages] == [
        ["£20.83", "£125.00"],
        ["£6.95", "£41.67"],
        ["£6.94", "£41.67"],
        ["£6.94", "£41.66"],
    ]
    assert "Kiln Ltd VAT 123" in pages[0].text
    row = world.staff().spreadsheet("/staff/orders?format=csv")[1]
    wanted = "Total", "Tax", "Refunded", "Tax refunded", "Visitor's country", "Card's country"
    assert [row[name] for name in wanted] == ["125.00", "20.83", "125.00", "20.83", "GB", "GB"]


def test_a_person_is_exported_and_then_erased_from_every_table_but_the_money_stays(world):
    person = {"email": "zelda@example.com", "name": "Zelda Zed", "reference": "zelda-7"}
    order = world.buy(
        seats(names=["Zelda Jr"]),
        code=world.api.issue_code(percent=10, email=person["email"]),
        **person,
    )
    pending = world.api.checkout(PACK, **person)
    world.signed_in(person["email"]).fill_in("/offers", email=person["email"])
    owner = world.staff()
    exported = owner.fill_in("/staff/privacy", email=person["email"]).response.json
    assert (exported["orders"][0]["lines"][0]["attendee"], len(exported["subscribers"])) == (
        "Zelda Jr",
        1,
    )

    def erase():
        return owner.fill_in("/staff/privacy", "#erasing .primary", erase=person["email"]).text

    assert "is not finished" in erase()
    owner.act(f"/staff/orders/{pending['id']}", "/cancel")
    assert "erased, from 2 orders" in erase()
    assert "zelda" not in world.dump().lower()
    assert (world.api.order(order)["total"], world.visitor().get(order["url"]).status) == (
        4050,
        404,
    )


def test_an_empty_file_or_a_second_of_one_name_is_refused(world):
    owner, url = world.staff(), "/staff/catalogue/products/verbal-pack/files"

    def upload(content):
        return owner.fill_in(url, "form:has([name=file]) button", file=(BytesIO(content), "a.txt"))

    assert "is empty" in upload(b"").text
    assert ["already a file" in upload(b"one").text for _ in range(2)] == [False, True]
    assert world.sql("SELECT name, size FROM files") == [("a.txt", 3)]
