"""A full disk, a busy database, a clock that goes back, and text that a database dislikes."""

import os
import re
import sqlite3
import time
from contextlib import closing, contextmanager
from io import BytesIO

import psycopg
import pytest

from blueprints import capacity
from services import disk
from services.upkeep import attention, doctor
from tests.support.clients import PACK, seats
from tests.support.mischief import before_step, crash
from tests.support.world import HOUR, MINUTE, PASSWORD, ROOT

FILES = "/staff/catalogue/products/numerical-pack/files"

DAYS = ("from", "to")


@pytest.fixture
def stored(world):
    """The folder of stored files, empty."""
    folder = world.rig.settings.data_dir / "files"
    folder.mkdir(exist_ok=True)
    for path in folder.iterdir():
        path.unlink()
    return folder


@pytest.fixture
def locked(world, monkeypatch):
    """Someone else's transaction, which keeps the shop from writing for longer than it waits."""
    monkeypatch.setattr(capacity, "_SECONDS_FOR_THE_DATABASE", 1)
    settings = world.rig.settings

    @contextmanager
    def lock(table):
        if settings.database_url:
            other = psycopg.connect(settings.database_url.replace("+psycopg", ""))
            other.execute(f"LOCK {table} IN EXCLUSIVE MODE")
        else:
            other = sqlite3.connect(settings.data_dir / "shop.sqlite3")
            other.execute("BEGIN IMMEDIATE")
        with closing(other):
            yield

    return lock


def leave_free(world, megabytes):
    """For uploads, that is: the reserve takes all the rest of the disk."""
    with world.app.app_context():
        world.configure(disk_reserve_mb=disk.free_megabytes() - megabytes)


def concerns(world):
    with world.app.app_context():
        return [concern.kind for concern in attention.about_the_shop()]


def finding(world, name):
    with world.app.app_context():
        return doctor.examine()[name]


@pytest.mark.parametrize("size", [100, 3_000_000])
def test_an_upload_never_takes_the_reserve_and_the_owner_hears_that_the_disk_is_low(
    world, stored, size
):
    owner = world.staff()
    assert "disk" not in concerns(world)
    leave_free(world, -5000)
    page = owner.fill_in(FILES, file=(BytesIO(bytes(size)), "pack.zip"))
    assert "no room for this file" in page.text
    assert (list(stored.iterdir()), "disk" in concerns(world)) == ([], True)
    assert (finding(world, "Disk").level, owner.get("/healthz").status) == ("fault", 200)


def test_a_file_whose_row_cannot_be_written_is_not_kept(world, stored):
    owner = world.staff()
    form = owner.get(FILES)
    with before_step(world.app, 0, crash) as crashed:
        owner.press(form, "main form .primary", file=(BytesIO(b"%PDF"), "pack.pdf"))
    assert (bool(crashed), list(stored.iterdir())) == (True, [])


def test_a_half_stored_file_is_cleared_and_a_whole_one_that_nothing_uses_is_named(world, stored):
    world.staff().fill_in(FILES, file=(BytesIO(b"%PDF"), "pack.pdf"))
    [used] = stored.iterdir()
    for name in ("killed.part", "arriving.part", "orphan"):
        (stored / name).write_text("x")
    for name in ("killed.part", "orphan", used.name):
        os.utime(stored / name, (0, time.time() - HOUR))
    world.work()
    assert {path.name for path in stored.iterdir()} == {"arriving.part", "orphan", used.name}
    assert finding(world, "Files").text.endswith(": orphan")


def test_a_busy_database_gives_a_page_that_sends_the_buyers_form_again(world, locked):
    visitor = world.visitor()
    cart = visitor.book()
    with locked("orders"):
        page = visitor.check_out(cart, name='Zoë "Z" <b>')
        assert (page.status, page.headers["Retry-After"]) == (503, "5")
        assert world.api.try_checkout(seats()).json["error"] == "unavailable"
        assert visitor.get("/pricing").status == 200
    assert world.order_at(visitor.press(page, "#retry button").location)["status"] == "pending"
    assert world.sql("SELECT name FROM orders") == [('Zoë "Z" <b>',)]


def test_a_busy_database_never_echoes_a_password_and_fails_the_health_check(world, locked):
    browser = world.visitor()
    with locked("counters, last_seen"):
        page = browser.fill_in("/staff/login", "form .primary", email="a@b.co", password=PASSWORD)
        health = browser.get("/healthz")
    assert (page.status, PASSWORD in page.response.text) == (503, False)
    assert (health.status, health.response.json) == (503, {"database": "cannot write"})
    assert browser.get("/healthz").status == 200


def test_after_the_clock_goes_back_waiting_mail_is_sent_and_a_dead_worker_is_noticed(world):
    world.work()
    world.stripe.pay(world.api.checkout(PACK)["checkout_url"])
    world.stripe.deliver_events()
    world.skip(-HOUR)
    assert "worker" in concerns(world)
    world.work()
    world.wait(MINUTE)
    assert (len(world.mail.messages), "worker" in concerns(world)) == (1, False)


@pytest.mark.parametrize("odd", ["a\0b", "9" * 30])
def test_no_page_fails_on_an_odd_value_in_its_path_its_query_or_its_form(world, odd):
    source = "".join(
        path.read_text()
        for folder, pattern in (("blueprints", "*.py"), ("templates", "*.html"))
        for path in (ROOT / folder).rglob(pattern)
    )
    asked = set(re.findall(r'args\.get\("(\w+)"', source)) | {"view", "email", "reference"}
    fields = set(re.findall(r'(?:form\.get\w*\(|field\(|name=)"(\w+)"', source))
    order, owner = world.buy(seats()), world.staff()
    real = {
        "token": order["url"].rpartition("/")[2],
        "order_id": order["id"],
        "ref": "wheel-march",
        "slug": "wheel-taster",
    }
    form = dict.fromkeys(fields, odd) | {"csrf_token": owner.get("/pricing").value("csrf_token")}
    statuses = {}
    for rule in world.app.url_map.iter_rules():
        for known in (real, {}) if rule.arguments else ({},):
            url = re.sub(r"<id:\w+>", "1", rule.rule)
            url = re.sub(r"<(?:.+?:)?(\w+)>", lambda m, k=known: k.get(m[1], odd), url)
            methods = rule.methods & {"GET", "POST"} if "logout" not in url else ()
            # An odd day ends a list at once, so the other values are also sent without one.
            for method, days in [(it, ()) for it in methods] + [("GET", DAYS)] * ("GET" in methods):
                statuses[method, url, days] = owner.request(
                    method,
                    url.replace("\0", "%00"),
                    query_string=dict.fromkeys([*asked - set(DAYS), *days], odd),
                    data=form if method == "POST" else None,
                    headers=world.api.headers,
                    follow=False,
                ).status
    assert [statuses["GET", "/staff/refusals", days] for days in ((), DAYS)] == [200, 422]
    assert max(statuses.values()) < 500
