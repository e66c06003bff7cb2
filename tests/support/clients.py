"""Clients of the shop: a visitor whose browser runs no scripts, and a seller's app."""

import csv
import re
from functools import cached_property
from io import BytesIO, StringIO
from itertools import chain
from urllib.parse import urlsplit

import zxingcpp
from bs4 import BeautifulSoup
from PIL import Image
from werkzeug.datastructures import MultiDict

BROWSER = (
    "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 "
    "Safari/537.36"
)
AGREE = "button[name=agreed]"
CONSENT = ".consent input"
PACK = {"product": "numerical-pack"}
VERBAL = {"product": "verbal-pack"}


def seats(count=1, date="wheel-march", **more):
    return {"date": date, "seats": count, **more}


def read_qr(png):
    return zxingcpp.read_barcode(Image.open(BytesIO(png)).convert("L")).text


class Page:
    def __init__(self, response, url):
        self.response, self.url = response, url
        self.status, self.headers = response.status_code, response.headers
        self.location = response.headers.get("Location")

    @cached_property
    def html(self):
        is_html = self.response.mimetype == "text/html"
        return BeautifulSoup(
            self.response.text.replace("<wbr>", "") if is_html else "", "html.parser"
        )

    @property
    def text(self):
        return self.text_of("body")

    def text_of(self, selector):
        return " ".join(self.html.select_one(selector).get_text(" ").split())

    def all(self, selector):
        return [" ".join(found.get_text(" ").split()) for found in self.html.select(selector)]

    def value(self, name):
        return self.html.select_one(f"[name='{name}']").get("value")

    def form_for(self, button):
        """Where pressing this button posts, and what."""
        pressed = self.html.select_one(button)
        assert pressed, f"no {button} in: {self.text}"
        form, fields = self.html.find(id=pressed.get("form", "")), MultiDict()
        form = form if pressed.has_attr("form") else pressed.find_parent("form")
        for field in form.select("input[name], select[name], textarea[name]"):
            if field.name == "select":
                option = field.select_one("[selected]") or field.select_one("option")
                fields.add(field["name"], option.get("value", option.text))
            elif field.name == "textarea":
                fields.add(field["name"], field.text.removeprefix("\r\n"))  # as a browser does
            elif field.get("type") not in ("checkbox", "radio", "file") or field.has_attr(
                "checked"
            ):
                fields.add(field["name"], field.get("value", ""))
        if pressed.get("name"):
            fields[pressed["name"]] = pressed.get("value", "")
        return pressed.get("formaction") or form.get("action") or self.url, fields


class Visitor:
    def __init__(self, app, country=None, user_agent=BROWSER, address="127.0.0.1"):
        self.client = app.test_client()
        self.client.environ_base |= {"HTTP_USER_AGENT": user_agent, "REMOTE_ADDR": address}
        self.country = country

    def request(self, method, url, *, follow=True, headers=None, **more):
        headers = ({"CF-IPCountry": self.country} if self.country else {}) | (headers or {})
        page = Page(
            self.client.open(url, method=method, headers=headers, buffered=True, **more), url
        )
        page.response.request.input_stream.close()  # a large upload is spooled to a file
        stays_here = page.location and urlsplit(page.location).netloc in ("", "localhost")
        return self.get(page.location) if follow and stays_here else page

    def get(self, url, **more):
        return self.request("GET", url, **more)

    def press(self, page, button, *, follow=True, agree=True, accept=True, **typed):
        """It ticks the boxes of consent to pay, and agrees to any consequences that it is shown."""
        action, fields = page.form_for(button)
        if accept and not page.html.select_one(button).has_attr("formnovalidate"):
            for box in page.html.select(CONSENT) if "method" in fields else ():
                fields[box["name"]] = box["value"]
        for name, value in typed.items():
            fields.setlist(name, value if isinstance(value, list) else [value])
        answer = self.request(
            "POST", action, data=fields, follow=follow, headers={"Referer": page.url}
        )
        if agree and answer.html.select_one(AGREE):
            return self.press(answer, AGREE, follow=follow, agree=False)
        return answer

    def fill_in(self, url, button="main form .primary", **typed):
        return self.press(self.get(url), button, **typed)

    def act(self, url, action, **typed):
        """Press the button of the form on that page whose address ends so."""
        return self.fill_in(url, f"form[action$='{action}'] button", **typed)

    def spreadsheet(self, url):
        content = self.get(url).response.data
        assert content.startswith(b"\xef\xbb\xbf")
        return list(csv.DictReader(StringIO(content.decode("utf-8-sig"))))

    def cookie(self, name):
        return self.client.get_cookie(name)

    def add(self, product="numerical-pack"):
        return self.press(self.get("/pricing"), f"button[name=product][value={product}]")

    def book(self, count=1, date="wheel-march"):
        """On the home page if it is among the next classes, or else on its class's own."""
        home, button = self.get("/pricing"), f"button[name=date][value={date}]"
        classes = (link["href"].partition("#")[0] for link in home.html.select(".product .buy a"))
        pages = chain([home], map(self.get, classes))
        page = next((each for each in pages if each.html.select_one(button)), home)
        return self.press(page, button, seats=count)

    def name_card(self, country):
        return self.fill_in("/pricing/country", card_from=country)

    def apply(self, code):
        return self.press(self.get("/cart"), "#apply-code", code=code)

    def check_out(self, cart=None, *, method="card", **typed):
        """If all goes well, the answer's `location` is Stripe's page."""
        typed = {"email": "buyer@example.com"} | typed
        return self.press(
            cart or self.get("/cart"), f"button[name=method][value={method}]", **typed
        )


class SellersApp:
    def __init__(self, app, key):
        self.client = app.test_client(use_cookies=False)
        self.headers = {"Authorization": f"Bearer {key}"}

    def get(self, path):
        return self.client.get(f"/api/v1{path}", headers=self.headers)

    def post(self, path, body=None, **headers):
        return self.client.post(f"/api/v1{path}", json=body, headers=self.headers | headers)

    def try_checkout(self, *items, **body):
        return self.post("/checkouts", {"items": items, "email": "buyer@example.com"} | body)

    def checkout(self, *items, **body):
        answer = self.try_checkout(*items, **body)
        assert answer.status_code == 201, answer.json
        return answer.json

    def link(self, *items, **body):
        answer = self.post("/payment-links", {"items": items, "email": "buyer@example.com"} | body)
        assert answer.status_code == 201, answer.json
        return answer.json

    def refund(self, order, **body):
        return self.post(f"/orders/{order['id']}/refunds", body)

    def order(self, order):
        return self.get(f"/orders/{order['id']}").json

    def outcome(self, order):
        now = self.order(order)
        return f"{now['status']}: {now['reason']}" if now["reason"] else now["status"]

    def roster(self, ref="wheel-march"):
        return self.get(f"/dates/{ref}/roster").json

    def scan(self, code, date="wheel-march", **headers):
        return self.post("/checkins", {"date": date, "pass": code}, **headers).json["result"]

    def seats(self, ref="wheel-march"):
        date = self.get(f"/dates/{ref}").json
        return {name: date[name] for name in ("held", "sold", "free")}

    def issue_code(self, **body):
        answer = self.post("/codes", body)
        assert answer.status_code == 201, answer.json
        return answer.json["code"]

    def code_state(self, code):
        return self.get(f"/codes/{code}").json["state"]


def address_for(rule):
    """One that a route matches."""
    return re.sub(r"<any\((\w+).*?>|<.+?>", lambda found: found[1] or "1", rule.rule)
