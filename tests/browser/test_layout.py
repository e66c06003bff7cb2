"""Every page, on the narrowest phone, with the longest names."""

import os
import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from sandbox import balance
from services.books import fetching
from tests.support.books import finish_fetching
from tests.support.browsing import DESKTOP, Tabs
from tests.support.busy_shop import busy_shop
from tests.support.fonts import pin_fonts
from tests.support.new_shop import emptied
from tests.support.signal import Signal
from tests.support.world import PASSWORD

NARROW = {"width": 320, "height": 640}
# They answer with a file or a redirect, or are for programs.
NOT_PAGES = re.compile(
    r"^(static|api\.|health\.|embed\.)|\.(home|buy|to_cart|card_check|calendar|download|image|"
    r"sample|feed|sitemap|robots|style_sheet|icon|preview_sheet|"
    r"roster_csv|authenticator|walk_in_link|worker|as_pdf|books\.progress|phone\.\w+)$"
)
# What sticks out of the window or of its card, and the short words that are split over two lines.
FAULTS = r"""() => {
  const faults = [];
  if (document.documentElement.scrollWidth > innerWidth) faults.push("It scrolls sideways");
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const range = document.createRange();
  for (let text; (text = texts.nextNode()); ) {
    const holder = text.parentElement;
    if (!holder.checkVisibility() || holder.closest("select, textarea, .unseen, .skip")) continue;
    const box = holder.closest("button, td, th, .card, .notice, .pass, header, body");
    const edge = box.getBoundingClientRect().right + 1;
    for (const { 0: word, index } of text.data.matchAll(/[^\s-]+/g)) {
      range.setStart(text, index);
      range.setEnd(text, index + word.length);
      const parts = [...range.getClientRects()].filter((part) => part.width);
      const isSplit = parts.some((part) => part.top > parts[0].top + parts[0].height / 2);
      if (parts.some((part) => part.right > edge)) faults.push(`It sticks out: ${word}`);
      if (isSplit && word.length <= 16 && !word.includes("/")) faults.push(`It is split: ${word}`);
    }
  }
  return [...new Set(faults.map((fault) => fault.slice(0, 30)))];
}"""


@pytest.fixture
def shop(world):
    server = Signal(world.app)
    busy = busy_shop(world)
    pay_everything_out(world)
    busy.url = server.url
    yield busy
    server.close()


def pay_everything_out(world):
    """With a difference too, so that the month shows all that it can."""
    transactions = world.stripe.account.all("balance_transaction")
    for each in transactions:
        each["status"] = "available"
    balance.pay_out(world.stripe.account, automatic=True)["reconciliation_status"] = "completed"
    transactions[0]["amount"] += 1
    with world.app.app_context():
        fetching.begin()
    finish_fetching(world)


def kind_of(world, url):
    """Pages of one kind differ only in whose they are."""
    parts = urlsplit(url)
    query = parse_qs(parts.query)
    endpoint = world.app.url_map.bind("").match(parts.path)[0]
    return endpoint, *(query.get(name, [""])[0] for name in ("view", "kind"))


def faults_of(page, name, sizes=(NARROW, DESKTOP)):
    pin_fonts(page)
    for size in sizes:
        page.set_viewport_size(size)
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"long-{name}-{size['width']}.png", full_page=True)
        yield from (f"{name} at {size['width']}: {each}" for each in page.evaluate(FAULTS))


def unlinked_pages(shop):
    """Those that only an email or a form leads to."""
    world, paid = shop.world, f"/staff/orders/{shop.paid['id']}"
    waiting = world.visitor().fill_in(shop.emailed("join the waitlist")).url
    world.visitor().fill_in(shop.emailed("want our offers"))
    world.work()
    emailed = ("join the waitlist", "want our offers", "link to your orders", "invited")
    return [
        *(
            each["url"]
            for each in (shop.paid, shop.gift, shop.mixed, shop.refunded, shop.refused, shop.link)
        ),
        *map(shop.emailed, emailed),
        *(
            each["List-Unsubscribe"].strip("<>")
            for each in world.mail.messages
            if each["List-Unsubscribe"]
        ),
        *(shop.upload.url, shop.walk_in.url, waiting, shop.back, f"{shop.refused['url']}/again"),
        *(paid, f"{paid}/refund?line={shop.owner.get(paid).value('line')}"),
        *("/staff/dates/drop-in-2030-03-19/roster", "/door/drop-in-2030-03-19"),
        *("/door/app/offline", "/staff/customers/import", shop.people.url),
        *("/staff/dates/family-march/roster", "/door/family-march", "/door/family-march/walk-in"),
        *("/staff/orders/new?item=date:family-march", f"/staff/orders/{shop.mixed['id']}"),
        *("/staff/catalogue/products/family-clay/edit", "/products/glaze-app", "/products/gift"),
        *("/staff/gift-cards?view=all", shop.person, shop.credits),
        *("/staff/catalogue/products/numerical-pack/files", "/staff/catalogue/pricing?country=IN"),
        *("/staff/codes?view=redeemed", "/staff/activity?view=all", "/offers", "/staff/login"),
        *(shop.member.url, shop.member.staff_url, shop.leaver.staff_url, "/products/library"),
        *("/staff/orders?dated=paid&from=2030-01-01", "/staff/pages/terms/edit"),
        f"/staff/team/{world.sql('SELECT max(id) FROM staff')[0][0]}/owner",
        *("/pricing", "/staff"),
    ]


def test_nothing_sticks_out_and_no_short_word_is_split(browser, shop):
    world, faults, seen = shop.world, [], set()
    with Tabs(browser, shop.url) as tabs:
        page = tabs.open("/staff/login", extra_http_headers={"CF-IPCountry": "IN"})
        cookie = {"name": "holdfirst", "value": shop.buyer.cookie("holdfirst").value}
        page.context.add_cookies([cookie | {"url": shop.url}])
        page.reload()
        page.get_by_label("Email").fill(
            shop.owner.get("/staff/profile").html.select_one("[autocomplete=username]")["value"]
        )
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        page.wait_for_url("/staff")
        to_visit = [url.removeprefix("http://localhost") for url in unlinked_pages(shop)]
        for number, url in enumerate(to_visit):
            if "card-check" in url:
                page.request.get(url, max_redirects=0)
                url = "/pricing?card_check=refused"
            page.goto(url)
            seen.add(kind := kind_of(world, url))
            if kind[0] == "door.pages.date":
                page.wait_for_selector("#tally")
            faults += faults_of(page, "-".join(filter(None, [str(number), *kind])))
            for link in page.locator("a[href^='/']").evaluate_all(
                "all => all.map(a => a.getAttribute('href'))"
            ):
                kind = kind_of(world, link)
                if kind not in seen and not NOT_PAGES.search(kind[0]) and "format=csv" not in link:
                    seen.add(kind)
                    to_visit.append(link)
        for message in world.mail.messages:
            page.goto("about:blank")
            html = message.get_body(("html",)).get_content()
            page.set_content(re.sub(r'src="cid:[^"]*"', "", html))
            page.set_viewport_size(NARROW)
            faults += (f"{message['Subject']}: {each}" for each in page.evaluate(FAULTS))
        page.goto(link := emptied(world))
        seen.add(kind_of(world, link))
        faults += faults_of(page, "first-owner")
        page.get_by_label("Your email").fill("first@shop.example")
        page.get_by_label("Choose a password").fill(PASSWORD)
        page.keyboard.press("Enter")
        page.wait_for_url("/staff/setup/shop")
        faults += faults_of(page, "new-shop")
        page.get_by_label("name").fill("W" * 100)
        page.get_by_label("Country").select_option("GB")
        page.get_by_label("name").press("Enter")
        page.wait_for_url("/staff/setup/stripe")
        for step in ("stripe", "mail", "product", "live"):  # now with their forms
            page.goto(f"/staff/setup/{step}")
            faults += faults_of(page, f"new-{step}")
    pages = {
        rule.endpoint
        for rule in world.app.url_map.iter_rules()
        if "GET" in rule.methods and not NOT_PAGES.search(rule.endpoint)
    }
    assert not faults, "\n".join(faults)
    assert pages - {kind[0] for kind in seen} == {"staff.sign_in.second_step"}  # it shows no name
