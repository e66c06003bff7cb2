"""The buyer and the owner of inside_root.sh. They come through Caddy, and check its certificate."""

import os
import re
import sys
import time
from pathlib import Path

import requests

SHOP = "https://localhost"
PASSWORD = "correct horse battery"
session = requests.Session()
session.verify = "/var/lib/caddy/.local/share/caddy/pki/authorities/local/root.crt"


def api(path, body=None):
    key = {"Authorization": f"Bearer {Path('/root/key').read_text().strip()}"}
    answer = session.request(
        "POST" if body else "GET", f"{SHOP}/api/v1{path}", headers=key, json=body
    )
    assert answer.ok, f"{answer.status_code}: {answer.text}"
    return answer.json()


def wait_until_paid(order_id):
    deadline = time.monotonic() + 120
    while api(f"/orders/{order_id}")["status"] != "paid":
        assert time.monotonic() < deadline, f"order {order_id} is not paid"
        time.sleep(0.2)


def buy():
    order = api("/checkouts", {"items": [{"product": "numerical-pack"}], "email": "a@example.com"})
    requests.post(order["checkout_url"], {"number": "4242" * 4}, allow_redirects=False)
    wait_until_paid(order["id"])
    with open("/root/sales", "a") as sales:
        print(order["id"], file=sales)
    return order


def keep_buying():
    """Until /root/enough exists. A request that fails ends it with an error."""
    while not Path("/root/enough").exists():
        buy()
        time.sleep(1)


def find_every_sale():
    sales = Path("/root/sales").read_text().split()
    assert {api(f"/orders/{sale}")["status"] for sale in sales} == {"paid"}
    sys.stdout.write(f"All {len(sales)} sales are there.\n")


def post(path, files=None, **fields):
    token = re.search(r'name="csrf_token" value="([^"]+)"', session.get(SHOP + path).text)[1]
    session.post(SHOP + path, fields | {"csrf_token": token}, files=files).raise_for_status()


def upload_buy_and_download():
    post("/staff/login", email="owner@shop.example", password=PASSWORD)
    content = os.urandom(200_000_000)
    post("/staff/catalogue/products/numerical-pack/files", {"file": ("pack.zip", content)})
    url = buy()["url"]
    assert session.get(f"{url}/files/1").content == content
    receipt = re.search(r"/receipts/[\w-]+", session.get(url).text)[0]
    assert session.get(f"{url}{receipt}.pdf").content.startswith(b"%PDF")


if __name__ == "__main__":
    globals()[sys.argv[1]]()
