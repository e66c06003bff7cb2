"""The shop on a machine whose disk, clock or database lets it down."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests

from tests.conftest import lacking
from tests.support.clients import PACK
from tests.support.databases import Postgres
from tests.support.live import HOLDFIRST, LiveShop, answers, eventually

MEGABYTE = 1_000_000


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={40 * MEGABYTE}", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user may not mount a disk; tests/shop/test_outages.py covers the rules")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_an_upload_cannot_fill_the_disk_and_a_full_one_is_reported(small_disk, sqlite_shop):
    shop = sqlite_shop
    shop.settings |= {"data_dir": small_disk / "data", "disk_reserve_mb": 10}
    shop.set_up().serve("--workers", "1")
    page = f"{shop.url}/staff/catalogue/products/numerical-pack/files"
    with shop.owner() as owner:
        refused = shop.post(owner, page, {"file": ("big.zip", bytes(60 * MEGABYTE))})
        assert "no room for this file" in refused.text
        assert shop.post(owner, page, {"file": ("small.zip", bytes(5 * MEGABYTE))}).ok
    assert [path.stat().st_size for path in small_disk.glob("data/files/*")] == [5 * MEGABYTE]

    with pytest.raises(OSError, match="No space"):
        (small_disk / "junk").write_bytes(bytes(40 * MEGABYTE))
    health = requests.get(f"{shop.url}/healthz")
    assert (health.status_code, health.json()["disk"]) == (503, "cannot write")
    assert "fault  Disk: The shop cannot write" in shop.run("doctor", check=False).stdout
    eventually(lambda: shop.checkout(PACK).status_code == 503)  # once SQLite's log has to grow
    (small_disk / "junk").unlink()
    assert (answers(shop.url), shop.checkout(PACK).status_code) == (True, 201)


def test_background_work_goes_on_when_the_clock_is_set_back(sqlite_shop):
    libraries = Path("/usr/lib").glob("**/faketime/libfaketimeMT.so.1")
    library, shop = next(libraries, None) or lacking("libfaketime"), sqlite_shop.set_up()
    (offset := shop.folder / "offset").write_text("+3600")
    shop.serve("--no-jobs")
    shop.spawn(
        *HOLDFIRST,
        "worker",
        LD_PRELOAD=str(library),
        FAKETIME_TIMESTAMP_FILE=str(offset),
        FAKETIME_NO_CACHE="1",
        FAKETIME_DONT_FAKE_MONOTONIC="1",
    )
    shop.buy(PACK)
    eventually(lambda: len(shop.mail.messages) == 1)
    (shop.folder / "next").write_text("+0")
    (shop.folder / "next").replace(offset)
    shop.buy(PACK)
    eventually(lambda: len(shop.mail.messages) == 2)
    first, second = (message["Date"].datetime for message in shop.mail.messages)
    assert (first - second).total_seconds() > 3500


def test_a_frozen_or_stopped_postgresql_gives_quick_503s_and_a_quiet_log(
    postgres, tmp_path, sandbox, mailbox
):
    with (
        Postgres() as database,
        LiveShop(tmp_path, database.new_database(), sandbox, mailbox) as shop,
    ):
        shop.set_up().serve("--workers", "1")
        with ThreadPoolExecutor(20) as visitors, database.frozen():
            for _ in range(20):
                visitors.submit(requests.get, f"{shop.url}/pricing")
            time.sleep(0.5)
            assert requests.get(f"{shop.url}/healthz", timeout=10).status_code == 503
        eventually(lambda: answers(shop.url))

        database.control("stop", "-m", "immediate")
        logged = len(shop.log)
        time.sleep(3)
        assert len(shop.log) - logged < 5000
        for path in ("/pricing", "/staff/login", "/no-such-page"):
            page = requests.get(shop.url + path)
            assert (page.status_code, page.headers["Retry-After"]) == (503, "5")
            assert "tries again by itself" in page.text
        assert shop.checkout(PACK).json()["error"] == "unavailable"
        database.control("start")
        shop.buy(PACK)
        eventually(lambda: mailbox.messages)


def test_mail_that_someone_waits_for_overtakes_a_message_to_everyone(sqlite_shop):
    shop, guests = sqlite_shop.set_up(capacity=200), range(150)
    file = shop.folder / "guests.csv"
    file.write_text("Name,Email\n" + "".join(f"Guest {n},g{n}@example.com\n" for n in guests))
    shop.run("import", "bookings", file, "--date", "wheel-march")
    shop.serve("--workers", "1")
    shop.mail.seconds_each = 0.2
    with shop.owner() as owner:
        page = f"{shop.url}/staff/dates/wheel-march/write"
        assert shop.post(owner, page, subject="Aprons", message="Bring one.", once="1").ok
    eventually(lambda: shop.mail.messages)
    order = shop.buy(PACK)
    eventually(lambda: f"Your order is confirmed (order {order['id']})" in shop.mail.news)
    assert shop.mail.subjects.count("Aprons") < 100
    shop.mail.seconds_each = 0
    eventually(lambda: shop.mail.subjects.count("Aprons") == len(guests))
    assert len(shop.mail.connections) < 6
