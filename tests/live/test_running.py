import json
import re
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import requests

from tests.support.clients import BROWSER, PACK, seats
from tests.support.databases import Postgres
from tests.support.live import LiveShop, answers, eventually, kill
from tests.support.mailbox import free_port
from tests.support.stripe_side import CAPTURE, CREATE


def test_doctor_names_each_fault_with_its_fix_and_passes_a_sound_shop(sqlite_shop):
    shop, sound = sqlite_shop, dict(sqlite_shop.settings)
    shop.settings |= {
        "public_url": "https://shop.example",
        "proxies": "0",
        "smtp_url": "smtp://127.0.0.1:1",
    }
    sick = shop.run("doctor", check=False)
    assert sick.stderr.endswith("To mend: Catalogue, Webhook, Mail, Proxies, Worker.\n")
    shop.settings = sound | {"stripe_secret_key": "pk_test_wrong"}
    assert (
        "Stripe does not accept the shop's key. It may have been replaced."
        in shop.run("doctor", check=False).stdout
    )
    shop.settings = sound
    shop.set_up().serve()
    eventually(lambda: shop.run("doctor", check=False).returncode == 0)
    shop.stripe.account.all("webhook_endpoint")[0]["enabled_events"] = [
        "checkout.session.completed"
    ]
    assert (
        "Add these events to the endpoint: charge.dispute.closed"
        in shop.run("doctor", check=False).stdout
    )


def test_the_trial_sale_passes_against_the_sandbox_and_refuses_a_live_key(sqlite_shop):
    shop = sqlite_shop.set_up()
    shop.serve()
    eventually(lambda: shop.run("doctor", check=False).returncode == 0)
    said = shop.run("doctor", "--sale").stdout
    for step in ("Page (INR, card check)", "Page (INR, UPI)", "US card", "Indian card", "Events"):
        assert f"ok     {step}: " in said
    shop.run("audit", "--stripe")
    shop.settings["stripe_secret_key"], calls = "sk_live_x", len(shop.stripe.calls())
    refused = shop.run("doctor", "--sale", check=False)
    assert (refused.returncode, "needs a test key" in refused.stderr) == (1, True)
    assert len(shop.stripe.calls()) == calls


@pytest.mark.parametrize(
    ("source", "target"),
    [("sqlite", "sqlite"), ("sqlite", "postgresql"), ("postgresql", "postgresql")],
)
def test_a_backup_made_while_serving_comes_back_whole(sqlite_shop, request, source, target):
    def database(kind):
        return request.getfixturevalue("postgres").new_database() if kind == "postgresql" else None

    shop = sqlite_shop
    shop.settings["database_url"] = database(source)
    shop.set_up().serve()
    order = shop.buy(seats(2, names=["Zoë"]))
    eventually(lambda: shop.mail.messages)
    before = [
        shop.api(path).json() for path in (f"/orders/{order['id']}", "/dates/wheel-march/roster")
    ]
    (shop.folder / "data/files").mkdir()
    (shop.folder / "data/files/abc").write_text("a pack")
    shop.run("backup", "shop.zip")
    assert "already has a shop" in shop.run("restore", "shop.zip", check=False).stderr
    shop.kill()

    shop.settings |= {"data_dir": shop.folder / "new", "database_url": database(target)}
    shop.run("restore", "shop.zip")
    shop.serve()
    assert [
        shop.api(path).json() for path in (f"/orders/{order['id']}", "/dates/wheel-march/roster")
    ] == before
    for name in ("files/abc", "secret-key"):
        assert (shop.folder / "new" / name).read_text() == (shop.folder / "data" / name).read_text()
    after = shop.buy(seats())
    eventually(lambda: shop.status(after) == "paid")
    assert (shop.folder / "shop.zip").stat().st_mode & 0o077 == 0


def test_two_servers_and_a_worker_survive_a_kill_and_a_database_restart(
    postgres, tmp_path, sandbox, mailbox
):
    with (
        Postgres(durable=True) as database,
        LiveShop(tmp_path, database.new_database(), sandbox, mailbox) as shop,
    ):
        other_port = free_port()
        other_url = f"http://127.0.0.1:{other_port}"
        with ThreadPoolExecutor() as pool:  # on an empty database, so both try to migrate it
            doomed, _ = pool.map(
                lambda port: shop.serve("--no-jobs", port=port), (shop.port, other_port)
            )
        shop.set_up().start("worker")
        eventually(lambda: "ok     Worker" in shop.run("doctor", check=False).stdout)
        shop.stripe.fail(CAPTURE, delay=1)
        first = shop.buy(seats(2))
        eventually(lambda: shop.stripe.calls(CAPTURE))
        kill(doomed)
        database.control("restart", "-m", "immediate")
        shop.url = other_url
        eventually(lambda: answers(other_url))
        second = shop.buy(seats())
        requests.get(second["url"].replace(str(shop.port), str(other_port)))
        eventually(lambda: len(mailbox.messages) == 2, 90)
        assert (shop.status(first), shop.status(second), shop.stripe.takings()) == (
            "paid",
            "paid",
            13500,
        )
        shop.run("audit", "--stripe")


def test_in_a_rush_on_stripes_limit_every_buyer_reaches_a_payment_page(sqlite_shop):
    shop = sqlite_shop.set_up(capacity=40)
    shop.stripe.switches.creations_per_second = 5
    shop.serve()

    def buyer(_):
        with requests.Session() as browser:
            browser.headers["User-Agent"] = BROWSER
            page, waits = browser.get(f"{shop.url}/buy/wheel-march"), 0
            while page.status_code in (200, 429) and waits < 60:
                form = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text))
                action = re.search(r'id="(?:checkout|retry)"[^>]* action="([^"]+)"', page.text)[1]
                time.sleep(0.5 * bool(waits))
                page = browser.post(
                    shop.url + action, form | {"email": "a@example.com"}, allow_redirects=False
                )
                waits += 1
            return page.headers.get("Location"), waits

    with ThreadPoolExecutor(25) as pool:
        pages, tries = zip(*pool.map(buyer, range(25)), strict=True)
    assert set(pages) == {page["url"] for page in shop.stripe.open_pages()}
    assert (len(set(pages)), max(tries) > 1, shop.api("/dates/wheel-march").json()["held"]) == (
        25,
        True,
        25,
    )


def test_if_stripe_hangs_the_pricing_page_and_the_door_keep_answering(sqlite_shop):
    shop = sqlite_shop.set_up()
    shop.settings["stripe_timeout_seconds"] = 60
    shop.serve("--workers", "1")
    shop.stripe.fail(CREATE, delay=30, lose=True, times=999)
    with ThreadPoolExecutor(40) as pool:
        buyers = [pool.submit(shop.checkout, PACK) for _ in range(40)]
        eventually(lambda: sum(buyer.done() for buyer in buyers) == 28, 20)
        assert requests.get(f"{shop.url}/pricing", timeout=5).ok
        assert shop.api("/checkins", {"date": "wheel-march", "pass": "x"}).json() == {
            "result": "unknown"
        }
        assert sum(not buyer.done() for buyer in buyers) == 12
        shop.kill()


def test_the_log_is_json_with_ids_and_no_secrets_and_a_stop_finishes_a_sale_under_way(sqlite_shop):
    shop = sqlite_shop.set_up()
    # With no owner, the set-up link would be on standard output, which joins the log here.
    shop.run("staff", "add", "owner@shop.example", "--role", "owner")
    server = shop.serve()
    order = shop.buy(seats())
    page = requests.get(order["url"])
    eventually(lambda: any("confirmed" in each for each in shop.mail.subjects))
    shop.stripe.fail(CREATE, delay=1)
    with ThreadPoolExecutor() as pool:
        under_way = pool.submit(shop.checkout, PACK)
        eventually(lambda: len(shop.stripe.calls(CREATE)) == 2)
        server.send_signal(signal.SIGTERM)
    assert (under_way.result().status_code, server.wait(40)) == (201, 0)
    [line] = [
        each
        for each in map(json.loads, shop.log.splitlines())
        if each.get("request") == page.headers["X-Request-Id"]
    ]
    assert (line["route"], line["order"], line["status"]) == ("/orders/<token>", order["id"], 200)
    for secret in (order["url"].rpartition("/")[2], "buyer@", shop.key, "sk_test", "whsec"):
        assert secret not in shop.log


def test_a_server_without_jobs_saves_its_visitors_when_it_stops(sqlite_shop):
    server = sqlite_shop.set_up().serve("--no-jobs")
    for agent in (BROWSER, BROWSER, f"{BROWSER} Edg/140") * 3:
        headers = {"User-Agent": agent, "CF-IPCountry": "NG"}
        requests.get(f"{sqlite_shop.url}/pricing", headers=headers).raise_for_status()
    server.send_signal(signal.SIGTERM)
    server.wait(30)
    with closing(sqlite3.connect(sqlite_shop.folder / "data" / "shop.sqlite3")) as database:
        counted = database.execute("SELECT visitors FROM visits WHERE country = 'NG'").fetchall()
    assert counted == [(2,)]
