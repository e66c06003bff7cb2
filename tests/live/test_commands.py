import signal
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.clients import PACK, seats
from tests.support.live import answers, eventually
from tests.support.world import ROOT, SAMPLE


def test_serve_needs_the_shops_address(sqlite_shop):
    sqlite_shop.settings |= {"public_url": None, "stripe_webhook_secret": None}
    done = sqlite_shop.run("serve", check=False)
    assert done.returncode == 1
    assert done.stderr == (
        "Error: Set HOLDFIRST_PUBLIC_URL to the shop's address, such as https://shop.example.\n"
    )


@pytest.mark.parametrize("is_journal", [True, False])
def test_the_set_up_link_is_kept_out_of_the_journal(sqlite_shop, monkeypatch, is_journal):
    stream = (sqlite_shop.folder / "log").stat()
    monkeypatch.setenv("JOURNAL_STREAM", f"{stream.st_dev}:{stream.st_ino if is_journal else 0}")
    sqlite_shop.serve("--workers", "1", "--no-jobs")
    log = sqlite_shop.log
    assert ("holdfirst setup-link" in log, "/setup/" in log) == (is_journal, not is_journal)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hold_seconds": "ten"}, "HOLDFIRST_HOLD_SECONDS: Input should be a valid number"),
        (
            {"database_url": "postgres://shop:hunter2@127.0.0.1:1/shop"},
            "The database cannot be used",
        ),
        (
            {"smtp_url": "smtp://me:hunter2@mail.example"},
            "HOLDFIRST_SMTP_URL: smtp:// would send the password",
        ),
        ({"smtp_url": "smtps://me:hunter2%C3%A9@localhost"}, "HOLDFIRST_SMTP_URL: a mail server"),
        ({}, "Nothing was loaded from bad.toml.\nshop.nmae: unknown key"),
    ],
)
def test_a_failure_is_one_clear_message(sqlite_shop, settings, message):
    sqlite_shop.settings |= settings
    (sqlite_shop.folder / "bad.toml").write_text(
        SAMPLE.read_text().replace("[shop]", "[shop]\nnmae = 1")
    )
    done = sqlite_shop.run("catalogue", "load", "bad.toml", check=False)
    assert (done.returncode, done.stderr.startswith(f"Error: {message}")) == (1, True), done.stderr
    assert "hunter2" not in done.stderr


def test_commands_that_start_together_on_an_empty_database_all_succeed(shop):
    with ThreadPoolExecutor() as pool:
        keys = list(pool.map(lambda name: shop.run("api-key", "create", name).stdout, "abc"))
    assert len(set(keys)) == 3
    assert all(len(key.split()) == 1 for key in keys)


def test_ten_buyers_on_several_workers_want_the_last_two_seats(shop):
    shop.set_up(capacity=2).serve("--workers", "3")
    with ThreadPoolExecutor(10) as pool:
        answered = list(pool.map(lambda _: shop.checkout(seats(2)).json(), range(10)))
    assert Counter(each.get("error", "held") for each in answered) == {"held": 1, "sold_out": 9}
    assert shop.api("/dates/wheel-march").json()["held"] == 2


def test_a_separate_worker_lapses_holds_on_time_and_both_stop_cleanly(sqlite_shop):
    shop = sqlite_shop.set_up()
    shop.settings["hold_seconds"] = 2
    worker, server = shop.start("worker"), shop.serve("--no-jobs")
    started, order = time.monotonic(), shop.checkout(seats()).json()
    eventually(lambda: shop.status(order) == "lapsed")
    assert time.monotonic() - started >= 2
    for process in (worker, server):
        process.send_signal(signal.SIGTERM)
    assert [process.wait(40) for process in (worker, server)] == [0, 0]


@pytest.mark.parametrize(
    "command", ["gunicorn wsgi:app --no-control-socket --bind 127.0.0.1:{}", "flask run --port {}"]
)
def test_the_usual_flask_servers_sell_and_send_mail_from_a_checkout(sqlite_shop, command):
    shop = sqlite_shop.set_up()
    shop.spawn(sys.executable, "-m", *command.format(shop.port).split(), cwd=ROOT)
    eventually(lambda: answers(shop.url))
    order = shop.checkout(PACK).json()
    shop.stripe.pay(order["checkout_url"])
    assert eventually(lambda: shop.mail.news) == [f"Your order is confirmed (order {order['id']})"]


def test_an_import_is_previewed_by_a_dry_run_and_done_once(sqlite_shop):
    command = (
        "import",
        "bookings",
        ROOT / "examples/imports/spreadsheet.csv",
        "--date",
        "wheel-march",
    )
    sqlite_shop.set_up()
    said = [
        sqlite_shop.run(*command, *more).stdout.splitlines()[-1] for more in (["--dry-run"], [], [])
    ]
    assert said == [
        "Would import 4 bookings, 7 seats (3 unnamed) and 3 arrivals.",
        "Imported 4 bookings, 7 seats (3 unnamed) and 3 arrivals.",
        "Imported 0 bookings, 0 seats (0 unnamed) and 0 arrivals.",
    ]


def test_a_doubtful_import_is_refused_until_its_options_settle_it(sqlite_shop):
    file = ROOT / "tests/door/as-kept/notes-below.csv"
    command = "import", "bookings", file, "--date", "wheel-march"
    sqlite_shop.set_up()
    refused = sqlite_shop.run(*command, check=False)
    assert (refused.returncode, "--take 4 or --skip 4" in refused.stderr) == (1, True)
    assert "Imported 2 bookings, 5 seats" in sqlite_shop.run(*command, "--skip", "4-7").stdout


def test_loading_a_price_under_stripes_minimum_says_so(sqlite_shop):
    (sqlite_shop.folder / "cheap.toml").write_text(SAMPLE.read_text().replace('"15.00"', '"0.50"'))
    assert sqlite_shop.run("catalogue", "load", "cheap.toml").stdout.splitlines()[1:] == [
        "Warning: Numerical reasoning pack cannot be bought by itself at ₹20 (India): Stripe takes "
        "no payment worth under £0.30."
    ]
