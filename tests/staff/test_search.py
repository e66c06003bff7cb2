import pytest

from services import search
from tests.support.clients import PACK, seats
from tests.support.stripe_side import US
from tests.support.world import HOUR, MINUTE


@pytest.fixture
def owner(world):
    return world.staff()


def found(browser, path, text, **more):
    return browser.get(path, query_string={"q": text, **more}).all("tbody tr, .party")


def test_an_order_is_found_however_its_names_and_numbers_are_typed(world, owner):
    world.buy(PACK, name="Someone Else", email="else@elsewhere.example")
    order = world.buy(
        seats(2, names=["Søren O'Brien", "山田太郎"]),
        name="Anna Köppel",
        email="a.kp84@example.com",
    )
    intent = world.stripe.session(order["page"])["payment_intent"]
    typed = [
        *(
            "KOPPEL",
            "köpp anna",
            "soren obrien",
            "brien",
            "太郎",
            "A.KP84@Example.com",
            "kp84@ex",
            "ppel",
            "Anna-Köppel",
            "example.com",
        ),
        *(order["id"].replace("-", "").lower(), order["id"].replace("-", " "), order["id"][-4:]),
        *("TEST-R-000002", "r000002", order["passes"][1].replace("-", ""), intent),
    ]
    for text in typed:
        assert [row.split()[0] for row in found(owner, "/staff/orders", text)] == ["Anna"], text
    for text in ("anna else", "%", "_", "nobody"):
        assert found(owner, "/staff/orders", text) == [], text


def test_every_list_reads_a_search_alike(world, owner):
    code = world.api.issue_code(percent=10, email="o.koppel@example.com")
    buyer = {"name": "Anna Köppel", "email": "o.koppel@example.com"}
    world.buy(seats(), **buyer)
    world.buy(PACK, country="IN", card=US, code=code, **buyer)
    world.api.checkout(seats(), **buyer)
    owner.fill_in("/staff/catalogue/products/wheel-taster/edit", name="Köppel's wheel")
    paths = "orders holds refusals codes dates dates/wheel-march/roster catalogue activity".split()
    for path in (f"/staff/{each}" for each in paths):
        rows, none = (len(found(owner, path, text)) for text in ("KÖPPEL", "xyzzy"))
        assert rows > none, path
    assert len(found(owner, "/staff/codes", "OKÖPPEL", view="available")) == 1


def test_activity_is_found_by_all_that_it_shows(world, owner):
    world.buy(PACK)
    order = world.api.checkout(seats())
    owner.act("/staff/holds", "/extend")
    for text in ("hold extended", f"owner@shop {order['id']}", "EXTENDED until", "15 jan extended"):
        assert [row.count("Hold extended") for row in found(owner, "/staff/activity", text)] == [1]
    assert len(found(owner, "/staff/activity", "captured £15", view="all")) == 1
    assert len(found(owner, "/staff/activity", "added owner", view="all")) == 1


def test_a_match_on_another_tab_is_pointed_out(world, owner):
    code = world.api.issue_code(percent=10)
    page = owner.get(f"/staff/codes?q={code.lower()}")
    assert page.all("#found-under a") == ["Available"]
    assert code in owner.get(page.html.select_one("#found-under a")["href"]).text_of("tbody")


def test_lapsed_orders_have_a_tab(world, owner):
    world.buy(seats(), name="Paid")
    world.api.checkout(seats(), name="Slow")
    world.wait(11 * MINUTE)
    assert "Lapsed" in owner.get("/staff/orders").all(".views label")
    assert [row.split()[0] for row in found(owner, "/staff/orders", "", view="lapsed")] == ["Slow"]


def test_the_index_follows_a_change_and_an_erasure(world, owner):
    order = world.buy(seats(names=["Zelda"]), email="zelda@example.com")
    world.wait(HOUR)
    assert "zelda" in str(world.sql("SELECT word FROM order_words"))
    world.visitor().act(order["url"], "/name", name="Yvonne")
    assert len(found(owner, "/staff/orders", "yvonne")) == 1
    owner.fill_in("/staff/privacy", "#erasing .primary", erase="zelda@example.com")
    assert not {"zelda", "yvonne"} & set(world.dump().lower().split("'"))
    assert "zelda" not in world.dump().lower()
    assert len(found(owner, "/staff/orders", order["id"])) == 1


def test_a_common_word_finds_the_same_as_a_rare_one(world, owner, monkeypatch):
    for name in ("Ann Lee", "Ann Ray", "Bo Lee", "Annika Lee"):
        world.buy(PACK, name=name)
    rare = (
        found(owner, "/staff/orders", "ann lee"),
        found(owner, "/staff/activity", "cap", view="all"),
    )
    monkeypatch.setattr(search, "_RARE", 2)
    assert [len(each) for each in rare] == [2, 4]
    assert found(owner, "/staff/orders", "ann lee") == rare[0]
    assert found(owner, "/staff/activity", "cap", view="all") == rare[1]


def test_a_search_says_so_while_the_index_is_behind(world, owner, monkeypatch):
    monkeypatch.setattr(search, "_BATCH", 1)
    monkeypatch.setattr(search, "_BATCHES_FOR_A_SEARCH", 1)
    for _ in range(2):
        world.buy(PACK)
    pages = [owner.get("/staff/orders?q=buyer") for _ in range(2)]
    assert [("being indexed" in page.text, len(page.all("tbody tr"))) for page in pages] == [
        (True, 1),
        (False, 2),
    ]
