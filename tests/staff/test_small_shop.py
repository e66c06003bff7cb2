"""A shop that sells one ebook sees nothing of classes or memberships in its pages and emails.

Its exports are not searched for such words. Programs read those, so they have every column whatever
the shop sells.
"""

import re
from io import BytesIO
from urllib.parse import parse_qs, urlsplit

from services.catalogue import samples
from tests.support import staff_mail
from tests.support.books import download
from tests.support.clients import AGREE, seats
from tests.support.new_shop import claimed, connect_mail, connect_stripe
from tests.support.people import page_of
from tests.support.stripe_side import INDIA, US
from tests.support.world import DAY

OF_CLASSES = (
    r"rosters?|doors?|seats?|class(es)?|courses?|waitlists?|teachers?|packs?|"
    r"credits?(?! note)|"  # the accountant's word is another
    r"pass(es)?|book(ings?|ed)|walk-ins?|attend\w*|no-shows?|venues?|timetables?|schedules?|"
    r"studios?|waivers?"
)
OF_MEMBERSHIPS = r"members?(hips?)?|renew\w*"
# Where the owner chooses what kind of product to add.
KINDS = "#kinds"
READER = "reader3@example.com"


def ebook_shop(world):
    """Set up in the browser, with a month of sales behind it. Gives its owner and a buyer."""
    owner = claimed(world)
    connect_stripe(owner)
    connect_mail(owner, world.mail)
    staff_mail.choose(owner, sales=True, summary=True)
    new = "/staff/catalogue/products/new"
    files = owner.fill_in(new, name="Ebook", price="20", delivery="files")
    owner.press(files, "form[enctype] button", file=(BytesIO(b"Words"), "ebook.txt"))
    owner.fill_in("/staff/catalogue/products/ebook/edit", on_sale="y")
    world.turn_parity_on(home="DE")
    pages = []
    for number, (country, card) in enumerate([("US", US), ("IN", INDIA), ("IN", US), ("US", US)]):
        buyer = world.visitor(country)
        buyer.add("ebook")
        pages.append(buyer.check_out(email=f"reader{number}@example.com").location)
        world.stripe.pay(pages[-1], card)
        world.finish()
    world.stripe.refund_in_dashboard(pages[0])
    world.stripe.dispute(pages[1], "lost")
    world.stripe.refund_in_dashboard(pages[3], amount=100)
    world.finish()
    staff_mail.watch(world, 7 * DAY, times=3)
    buyer = world.signed_in(READER)
    buyer.add("ebook")
    owner = world.staff(email="second@shop.example")
    owner.fill_in("/staff/team", email="helper@shop.example")
    world.work()
    return owner, buyer


def wording_of(page):
    """All that a person can read or hear there."""
    if page.response.mimetype in ("application/zip", "text/csv"):
        return ""
    for unseen in page.html.select(f"script, style, {KINDS}"):
        unseen.extract()
    spoken = "placeholder", "aria-label", "title", "alt", "data-label", "data-confirm", "hx-confirm"
    labels = (tag.get(name, "") for tag in page.html.find_all() for name in spoken)
    return " ".join([page.html.get_text(" "), *labels])


def crawl(world, browser, *urls):
    """Follows links, to one page of each kind. Gives each page's wording by its address."""
    found, seen, urls = {}, set(), list(urls)
    for url in urls:
        page = browser.get(url)
        assert page.status == 200, url
        found[url] = wording_of(page)
        for link in page.html.select("a[href]"):
            to = urlsplit(link["href"])
            if to.netloc in ("", "localhost") and to.path.startswith("/"):
                endpoint, values = world.app.url_map.bind("").match(to.path)
                query = parse_qs(to.query)
                kind = endpoint, values.get("order_id"), *query, *query.get("view", [])
                if kind not in seen:
                    seen.add(kind)
                    urls.append(link["href"])
    return found


def mentions(words, texts):
    pattern = re.compile(rf".{{0,40}}\b(?:{words})\b.{{0,30}}", re.IGNORECASE)
    return [
        f"{where}: {found[0]}"
        for where, text in texts.items()
        for found in pattern.finditer(" ".join(text.split()))
    ]


def everything_seen(world, owner, buyer, *more):
    order = f"/staff/orders/{world.sql('SELECT public_id FROM orders ORDER BY id')[3][0]}"
    refund = f"{order}/refund?line={owner.get(order).value('line')}"
    texts = crawl(world, owner, "/staff", "/staff/catalogue/products/new", refund, *more)
    texts |= crawl(world, buyer, "/pricing", "/cart", "/account")
    texts["signed out"] = wording_of(world.visitor().get("/account"))
    for url, button, typed in [
        ("/staff/privacy", "#erasing .primary", {"erase": READER}),
        (f"{page_of(world, 'reader0@example.com')}/merge", "main .primary", {"email": READER}),
    ]:
        asking = owner.fill_in(url, button, agree=False, **typed)
        assert asking.html.select(AGREE)
        texts[f"asking at {url}"] = wording_of(asking)
    return texts | {
        f"email {number}": each["Subject"] + each.get_body(("plain",)).get_content()
        for number, each in enumerate(world.mail.messages)
    }


def menu_of(browser):
    return set(browser.get("/staff/profile").all("#menu a"))


def test_no_page_or_email_speaks_of_classes_or_memberships(world):
    texts = everything_seen(world, *ebook_shop(world))
    assert {"/staff/team", "/staff/setup/live"} < texts.keys()
    assert mentions(f"{OF_CLASSES}|{OF_MEMBERSHIPS}", texts) == []


def test_exports_have_the_same_columns_as_a_studios(world):
    def headings(owner):
        lists = (f"/staff/{name}?format=csv" for name in ("orders", "holds", "customers"))
        owed = re.search(r"Currency,Gift cards.*", download(owner)["summary.csv"].decode())[0]
        return [owed, *(owner.get(url).response.text.splitlines()[0] for url in lists)]

    of_a_studio = headings(world.staff())
    owner = claimed(world)
    assert "Rosters" not in menu_of(owner)
    assert headings(owner) == of_a_studio


def test_a_subscription_and_a_bundle_bring_no_word_of_classes(world):
    owner, buyer = ebook_shop(world)
    new = "/staff/catalogue/products/new"
    owner.fill_in(new, name="App", price="30", delivery="elsewhere", activations="2")
    owner.fill_in(f"{new}?kind=bundle", name="Both", price="40", contains=["ebook", "app"])
    owner.fill_in(f"{new}?kind=membership", name="Pro", price="5", contains=["app"])
    for product in ("both", "pro"):
        visitor = world.visitor("US")
        visitor.add(product)
        world.stripe.pay(visitor.check_out(email=READER).location, US)
        world.finish()
    forms = (f"/staff/catalogue/products/{slug}/edit" for slug in ("both", "pro"))
    texts = everything_seen(world, owner, buyer, *forms)
    assert "/staff/members" in texts
    assert mentions(OF_CLASSES, texts) == []


def test_classes_that_are_no_longer_sold_keep_their_pages(world):
    world.buy(seats())
    owner = world.staff()
    world.sql("UPDATE products SET on_sale = :no", no=False)
    world.sql("UPDATE shop SET edition = 'closed'")
    assert menu_of(owner) > {"The door", "Week", "Rosters"}


def test_the_samples_leave_no_classes_behind_and_door_staff_keep_their_role(world):
    owner = claimed(world)
    owner.act("/staff/setup/product", "samples")
    assert "Rosters" in menu_of(owner)
    door = world.staff("door")
    with world.app.app_context():
        samples.end()
    assert "Rosters" not in menu_of(owner)
    assert "The door" in menu_of(door)
    assert sorted(owner.get("/staff/team").all("td option[selected]")) == ["Door", "Owner"]
