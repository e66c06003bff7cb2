"""The list of customers and each one's page, with their export and erasure."""

from datetime import UTC, datetime

from tests.support.clients import PACK, seats
from tests.support.mailbox import link_in
from tests.support.people import ANN, OLD, THREE_PACK, bring_in_people, newest_pack, page_of
from tests.support.price_list import APP, GIFT, licence
from tests.support.studio import FIRST, SECOND, THIRD
from tests.support.world import DAY

ERASE = "/staff/privacy", "#erasing .primary"


def found(staff, query):
    return staff.get(f"/staff/customers?{query}").all("tbody a")


def test_a_search_minds_no_accent_or_case_and_finds_those_with_no_order(world, staff):
    bring_in_people(world, {"z.k@example.com": "Zoë Köppel", ANN: None, "x@x.org": "=1+1 <b>"})
    world.buy(THREE_PACK, email=ANN, name="Ånn Ørsted")
    world.buy(PACK, email=ANN, name="Somebody else")
    for text in ("KOPPEL+zoe", "öpp", "Z.K@EX"):
        assert found(staff, f"q={text}") == ["Zoë Köppel"]
    assert found(staff, "q=orsted") == found(staff, "view=credits") == ["Ånn Ørsted"]
    assert [found(staff, f"q={text}") for text in ("somebody", "%25", "_")] == [[]] * 3
    rows = staff.spreadsheet("/staff/customers?format=csv")
    assert [(row["Name"], row["Orders"], row["Credits"]) for row in rows] == [
        ("Ånn Ørsted", "2", "3"),
        ("'=1+1 <b>", "0", "0"),
        ("Zoë Köppel", "0", "0"),
    ]
    assert staff.get(page_of(world, "x@x.org")).text_of("h1") == "=1+1 <b>"


def test_a_no_show_is_someone_who_was_missing_when_others_were_checked_in(world, staff):
    party = world.buy(seats(2, FIRST), email=ANN)
    world.buy(seats(1, SECOND), seats(1, THIRD), seats(1, "wheel-april"), email=ANN)
    world.api.refund(world.buy(seats(), email=ANN))
    other = world.buy(seats(1, SECOND))
    for day, order, date in ((19, party, FIRST), (26, other, SECOND)):
        world.set_clock(datetime(2030, 3, day, 18, tzinfo=UTC))
        world.api.scan(order["passes"][0], date)
    world.set_clock(datetime(2030, 4, 3, tzinfo=UTC))
    page = world.staff().get(page_of(world, ANN))
    assert page.all("#past .tag") == ["not recorded", "no-show", "1 of 2 came"]
    assert (page.all("#attended, #no-shows"), len(page.all("#coming li"))) == (["1", "1"], 1)


def test_the_page_tells_their_gift_cards_from_those_they_gave_and_lists_their_mail(world, staff):
    order = world.buy(APP, THREE_PACK, email=ANN)
    licence(world, "activate", order["licence_keys"][0], "Laptop")
    world.buy(GIFT | {"gift": {"name": "Bo", "email": "bo@example.com"}}, email=ANN)
    world.buy(GIFT, email=ANN)
    world.buy(GIFT | {"variant": "hundred", "gift": {"email": "ANN@example.com"}})
    world.signed_in(ANN)
    link = staff.get(f"/staff/orders/{order['id']}").html.select_one("main a[href*=customers]")
    page = staff.get(link["href"])
    assert page.all("#credits, #gift-balance") == ["3", "£150"]
    assert "£100 of £100" in page.text_of("#sent-to-them")
    assert "for Bo" in page.text_of("#for-others")
    assert "on 1 of 2 devices" in page.text_of("#licences")
    for subject in ("Your link to your orders", "A gift card of £100", f"(order {order['id']})"):
        assert subject in page.text_of("#mail")
    assert link_in(world.mail.messages[-1]).rpartition("/")[2] not in world.dump()
    world.wait(91 * DAY)
    assert world.sql("SELECT * FROM sent_mail") == []


def test_the_pages_take_no_more_statements_for_a_regular(world, staff):
    def statements_after(date):
        gift = GIFT | {"gift": {"email": ANN}}
        world.buy(APP, THREE_PACK, gift, seats(1, date), email=ANN)
        bring_in_people(world, {f"{date}@example.com": None})
        staff.fill_in(page := page_of(world, ANN), text=date)
        staff.get("/staff/customers?q=ex")  # which indexes what is new
        with world.statements() as run:
            assert [staff.get(url).status for url in (page, "/staff/customers?q=ex")] == [200] * 2
        return len(run)

    assert len({statements_after(date) for date in (FIRST, "wheel-march", SECOND)}) == 1


def test_correcting_an_order_leaves_whoever_had_more_to_them_than_that_order(world, staff):
    bring_in_people(world, {"imported@example.com": None})
    names = "imported", "noted", "quiet", "typo"
    orders = [world.buy(PACK, email=f"{name}@example.com") for name in names]
    staff.fill_in(page_of(world, "noted@example.com"), text="Allergic to nickel")
    staff.act(page_of(world, "quiet@example.com"), "/unsubscribe")
    for name, order in zip(names, orders, strict=True):
        staff.fill_in(f"/staff/orders/{order['id']}", email=f"{name}@right.org")
    assert found(staff, "q=example") == [f"{name}@example.com" for name in names[2::-1]]
    assert found(staff, "view=unsubscribed") == ["quiet@right.org", "quiet@example.com"]
    assert "nickel" in staff.get(page_of(world, "noted@example.com")).text
    assert "nickel" not in staff.act(page_of(world, "noted@example.com"), "/remove").text


def test_someone_with_no_order_is_exported_and_erased(world, staff):
    bring_in_people(world, {"zelda@example.com": "Zelda Zed"})
    staff.fill_in(url := page_of(world, "zelda@example.com"), text="Zelda likes blue")
    owner = world.staff()
    privacy = owner.get(url).html.select_one("main a[href*=privacy]")["href"]
    exported = owner.fill_in(privacy).response.json
    assert [note["text"] for note in exported["notes"]] == ["Zelda likes blue"]
    assert "They are erased" in owner.fill_in(privacy, ERASE[1]).text
    bring_in_people(world, {ANN: None})
    assert ("zelda" in world.dump().lower(), staff.get(url).status) == (False, 404)


def test_export_and_erasure_reach_merged_addresses_reasons_and_mail(world, staff):
    world.buy(THREE_PACK, seats(), email=OLD)
    staff.fill_in(newest_pack(world)[0], what="add", number="1", reason="Broke her wrist")
    world.buy(GIFT | {"gift": {"email": OLD}})
    world.buy(PACK, email=ANN)
    world.signed_in(OLD)
    staff.fill_in(f"{page_of(world, ANN)}/merge", email=OLD)
    owner = world.staff()
    exported = owner.fill_in("/staff/privacy", email=ANN).response.json
    [pack] = [it["balance"] for it in exported["orders"][0]["lines"] if "balance" in it]
    assert (pack["left"], pack["history"][1]["note"].endswith("wrist")) == (4, True)
    assert exported["balances_of_those_gifts"][0]["left"] == 5000
    assert [len(exported[it]) for it in ("attendance", "sent_mail", "merged_customers")] == [
        1,
        2,
        1,
    ]
    asked = owner.fill_in(*ERASE, erase=OLD, agree=False)
    assert f"So is {ANN}" in asked.text
    owner.press(asked, "[name=agreed]")
    assert [each for each in (ANN, OLD, "wrist") if each in world.dump()] == []
