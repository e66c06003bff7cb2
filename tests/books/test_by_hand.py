import pytest

from tests.support import members
from tests.support.books import attached, balances_in, download, rows_of, tables_of
from tests.support.clients import AGREE, seats
from tests.support.mailbox import text_of

WAYS = [
    ("cash", "in cash", "Cash", "Cash"),
    ("transfer", "by bank transfer", "Bank transfer", "Bank"),
    ("card_reader", "by card reader", "Card reader", "Card reader"),
]


@pytest.mark.parametrize(("way", "how", "label", "account"), WAYS)
def test_money_taken_by_hand_has_its_tax_and_its_way_in_the_books(
    world, owner, way, how, label, account
):
    url = "/staff/orders/new?item=date:wheel-march"
    asked = owner.fill_in(url, email="ann@example.com", payment=way, agree=False)
    assert f"Take £45 {how}" in asked.text
    owner.press(asked, AGREE)
    world.finish()
    text = attached(world.mail.messages[-1])["R-000001.pdf"]
    assert ("£37.50 20% £7.50 £45.00" in text, f"Of which {how} £45.00" in text) == (True, True)
    assert tables_of(owner.get("/staff/books"))["By way of paying, in GBP"][label][0] == "£45.00"
    assert balances_in(rows_of(download(owner)["journal.csv"])) == {
        (account, "GBP"): "45.00",
        ("Sales", "GBP"): "-37.50",
        ("Tax owed", "GBP"): "-7.50",
    }


def test_a_link_that_is_paid_by_transfer_closes_its_page_and_is_refunded_by_hand(world, owner):
    link = world.api.link(seats())
    page = world.visitor().fill_in(link["url"], "button[name=method]").location
    url = f"/staff/orders/{link['id']}"
    assert "Paid by bank transfer." in owner.act(url, "/paid/transfer").text
    assert (world.stripe.session(page)["status"], world.api.outcome(link)) == ("expired", "paid")
    world.api.refund(link)
    world.finish()
    assert "You paid by bank transfer, so we will give" in text_of(world.mail.messages[-1])
    assert tables_of(owner.get("/staff/books"))["Owed now"]["GBP"][-1] == "£45.00"
    owner.act(url, "/by-hand")
    tables = tables_of(owner.get("/staff/books"))
    assert tables["By way of paying, in GBP"]["Bank transfer"][:3] == ["£45.00", "£45.00", "£0.00"]
    assert tables["Owed now"]["GBP"][-1] == "£0.00"


def test_no_other_kind_of_payment_can_be_claimed_by_hand(world, owner):
    link = world.api.link(seats())
    action, fields = owner.get(f"/staff/orders/{link['id']}").form_for(
        "form[action$='/cash'] button"
    )
    for kind in ("stripe", "gift_card", "free"):
        owner.request("POST", action.replace("cash", kind), data=fields)
    assert world.api.outcome(link) == "pending"


def test_the_door_and_a_membership_take_a_card_reader(world, owner):
    members.load_memberships(world)
    member = members.Member(world)
    owner.fill_in(f"{member.staff_url}/by-hand", AGREE, way="card_reader")
    paid = owner.fill_in("/door/wheel-march/walk-in", "[value=card_reader]", name="Hal")
    assert "Paid £45 by card reader" in paid.text
    assert world.sql("SELECT amount FROM payments WHERE kind = 'card_reader' ORDER BY id") == [
        (3200,),
        (4500,),
    ]
