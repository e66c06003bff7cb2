import pytest

from tests.support.clients import PACK, seats
from tests.support.mailbox import html_of, link_in, text_of
from tests.support.stripe_side import INDIA, INDIA_DECLINED, US
from tests.support.world import DAY, HOUR, MINUTE

ROSTER = "/staff/dates/wheel-march/roster"
LISTS = [
    "/staff/holds",
    "/staff/holds?view=late",
    "/staff/refusals",
    "/staff/codes",
    "/staff/codes?view=redeemed",
    "/staff/dates",
    ROSTER,
    "/staff/orders",
    "/staff/funnel",
    "/staff/activity?view=all",
]


@pytest.fixture
def staff(world):
    return world.staff("staff")


def a_little_of_everything(world):
    late = world.api.checkout(seats(), code=world.api.issue_code(percent=5))
    world.wait(11 * MINUTE)
    world.stripe.pay(late["checkout_url"])
    world.buy(PACK, country="IN", card=US)
    world.stripe.refund_in_dashboard(world.buy(seats())["page"], amount=100)
    world.api.link(seats(1, "interview-march"))
    world.finish()


def test_no_page_runs_more_statements_as_its_rows_grow(world, staff):
    def counts():
        found = {}
        for url in ["/staff", *LISTS]:
            with world.statements() as statements:
                page = staff.get(url)
            assert page.all("tbody tr, #attention .tag"), url
            found[url] = len(statements)
        return found

    a_little_of_everything(world)
    few = counts()
    for _ in range(3):
        a_little_of_everything(world)
    assert counts() == few


def test_each_list_gives_its_page_its_fragment_and_its_csv(world, staff):
    a_little_of_everything(world)
    for url in LISTS:
        page, fragment = staff.get(url), staff.get(url, headers={"HX-Request": "true"})
        assert fragment.text_of("#results") == page.text_of("#results"), url
        assert (
            fragment.html.select("html, #filters"),
            "HX-Request" in fragment.headers["Vary"],
        ) == ([], True)
        assert len(staff.spreadsheet(page.html.select_one("#export")["href"])) == len(
            page.all("table:first-of-type tbody tr")
        ), url
        assert (
            staff.get(f"{url}{'&' if '?' in url else '?'}q=%25_%00'&page=x").all("tbody tr") == []
        ), url


def test_a_long_list_is_paged_and_exported_whole(world, staff):
    page = staff.fill_in("/staff/codes/new", percent="10", copies="620")
    second = staff.get(page.html.select_one("#next")["href"])
    assert len(set(page.all("td code") + second.all("td code"))) == 100
    assert (
        len({row["Code"] for row in staff.spreadsheet(second.html.select_one("#export")["href"])})
        == 620
    )


def test_holds_show_checkouts_and_links_apart_and_can_be_extended_or_released(world, staff):
    order, link = world.api.checkout(seats(2), name="Asha"), world.api.link(seats())
    world.wait(3 * MINUTE)
    page = staff.get("/staff/holds")
    assert page.all("#results h2") == ["Checkouts", "Staff links"]
    assert "2 × Wheel throwing taster, Sat 9 March 2030, 10:00 GMT £90 7 minutes" in page.text_of(
        f"#hold-{order['id']}"
    )
    staff.act("/staff/holds", f"{order['id']}/extend")
    staff.act("/staff/holds", f"{link['id']}/cancel")
    world.wait(16 * MINUTE)
    assert (world.api.outcome(order), world.api.outcome(link)) == (
        "pending",
        "cancelled: withdrawn",
    )
    world.wait(MINUTE)
    assert "Can still pay" in staff.get("/staff/holds?view=lapsed").text
    assert "Hold extended" in staff.get("/staff/activity?q=staff@shop").text


def test_late_payments_show_what_became_of_each(world, staff):
    world.set_capacity(1)
    late = []
    for _ in range(2):
        late.append(world.api.checkout(seats()))
        world.wait(11 * MINUTE)
    for order in late:
        world.stripe.pay(order["checkout_url"])
        world.finish()
    assert staff.get("/staff/holds?view=late").all("tbody td:last-child") == [
        "Paid late, and released sold out",
        "Paid late, and kept",
    ]


def test_a_refusal_shows_its_facts_and_one_click_sends_one_link(world, staff):
    world.buy(PACK, country="IN", card=US)
    assert staff.get("/staff/refusals").all("tbody td")[2:] == [
        "India",
        "United States",
        "₹630 released",
        "No Send a standard-price link",
    ]
    for page in [staff.get("/staff/refusals") for _ in range(2)]:
        staff.press(page, "form[action$='/link'] button")
    world.work()
    [message] = world.mail.messages
    buyer = world.visitor("IN")
    world.stripe.pay(buyer.fill_in(link_in(message)).location, US)
    world.finish()
    assert world.stripe.takings() == 1500
    assert staff.get("/staff/refusals").all("tbody td")[-1].startswith("Yes")


def test_codes_open_on_recent_activity_with_why_each_was_released(world, staff):
    staff.fill_in("/staff/codes/new", code="spring", amount="50", currency="INR")
    refused = world.buy(PACK, country="IN", code="SPRING", card=US)
    world.api.checkout(PACK, country="IN", code="SPRING")
    world.wait(HOUR)
    page = staff.get("/staff/codes")
    assert page.all("tbody td:nth-child(2)") == ["released expired", "released refused card"]
    assert page.all("tbody tr")[1].endswith(f"15 Jan 2030, 10:20 buyer@example.com {refused['id']}")
    staff.act("/staff/codes?view=available", "SPRING/revoke")
    assert world.api.code_state("SPRING") == "expired"


def test_a_code_revoked_in_a_checkout_does_not_come_back(world, staff):
    world.api.checkout(PACK, code=world.api.issue_code(percent=10, code="TEN"))
    staff.act("/staff/codes?view=reserved", "TEN/revoke")
    world.wait(HOUR)
    assert staff.get("/staff/codes?view=expired").all("td code") == ["TEN"]


def test_bad_input_is_shown_beside_its_field_and_what_was_typed_is_kept(world, staff):
    page = staff.fill_in("/staff/codes/new", percent="110", days="soon", code="KEEP")
    assert (page.status, len(page.all("#percent-problem, #days-problem")), page.value("code")) == (
        422,
        2,
        "KEEP",
    )


def test_a_lone_unnamed_seat_goes_by_its_buyers_name(world, staff):
    world.buy(seats(), name="Anna")
    assert staff.get(ROSTER).all("tbody td:first-child") == ["Anna unnamed"]


def test_a_roster_has_a_row_for_every_paid_seat_and_a_seat_can_be_renamed(world, staff):
    world.buy(seats(2, names=["Asha"]), name="Ravi")
    world.api.checkout(seats(3))
    page = staff.get(ROSTER)
    assert page.all("tbody td:first-child") == ["Asha", "Guest 2 of Ravi unnamed"]
    assert page.text_of("#counts") == "Sold 2 Held 3 Free 3 Arrived 0"
    assert staff.press(page, "tr:last-child details button", name=" Mei ").all(
        "tbody td:first-child"
    ) == ["Asha", "Mei"]


def test_names_in_any_script_are_intact_on_pass_email_roster_and_export(world, staff):
    names = ["आशा राव", "王小明", "ليلى حداد", "می‌خواهم"]
    order = world.buy(seats(4, names=names))
    assert (
        world.visitor().get(order["url"]).all(".pass bdi:first-child")
        == staff.get(ROSTER).all("strong bdi")
        == names
    )
    assert [row["Name"] for row in staff.spreadsheet(f"{ROSTER}.csv")] == names
    assert all(
        name in body(world.mail.messages[0]) for name in names for body in (text_of, html_of)
    )


@pytest.mark.parametrize(
    ("name", "cell"), [("=1+1", "'=1+1"), ("\t =1+1", "'=1+1"), ("@cmd", "'@cmd"), ("<b>", "<b>")]
)
def test_a_name_that_looks_like_a_formula_or_a_tag_stays_text(world, staff, name, cell):
    order = world.buy(seats(names=[name]), name=name)
    for url in (ROSTER, "/staff/orders", f"/staff/orders/{order['id']}"):
        page = staff.get(url)
        assert (name.strip() in page.text, page.html.select("b")) == (True, [])
    assert "<b>" not in html_of(world.mail.messages[0])
    assert [
        staff.spreadsheet(url)[0]["Name"] for url in (f"{ROSTER}.csv", "/staff/orders?format=csv")
    ] == [cell] * 2


def test_the_funnel_says_whether_it_was_the_price_or_the_cards(world, staff):
    for card in [INDIA_DECLINED] * 5 + [US, INDIA]:
        world.buy(PACK, country="IN", card=card)
    editor = world.visitor("IN")
    editor.check_out(editor.add())
    editor.check_out(editor.add("verbal-pack"))
    world.wait(DAY)
    page = staff.get("/staff/funnel")
    assert page.all("#funnel-india td") == [
        "India",
        "8",
        "1",
        "1",
        "5",
        "1",
        "0",
        "0",
        "5 × transaction not allowed, India",
    ]
    assert "points to the cards, not the price" in page.text


def test_the_overview_has_takings_by_currency_less_refunds(world, staff):
    world.api.refund(order := world.buy(seats(2)), passes=order["passes"][:1])
    world.buy(PACK, country="IN", card=US)
    world.wait(DAY)
    world.buy(PACK, country="IN", card=INDIA)
    page = staff.get("/staff")
    assert page.all("#takings section")[:2] == ["Today ₹630", "Last 7 days £45 ₹630"]
    assert page.all("#attention .tag") == ["nothing to give"]


def test_the_overview_notices_a_silent_webhook_a_stopped_worker_and_mail_that_will_not_send(
    world, staff
):
    world.stripe.courier.mode, world.mail.refusing = "drop", True
    world.buy(PACK)
    for _ in range(3):
        world.wait(MINUTE)
    world.skip(3 * MINUTE)
    concerns = staff.get("/staff").all("#attention .tag")
    assert concerns == ["worker", "webhook", "mail", "nothing to give"]
