"""Clients that are slow, silent or gone, against the real server."""

import re
import shutil
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest
import requests

from blueprints.capacity import MOST_DOWNLOADS, MOST_DOWNLOADS_OF_AN_ORDER
from commands.http_worker import THREADS
from tests.conftest import lacking
from tests.support.clients import BROWSER, PACK
from tests.support.live import answers, eventually
from tests.support.mailbox import free_port

FILE = bytes(range(256)) * 80_000  # more than a socket's buffers take
FORM = "POST /cart HTTP/1.1\r\nHost: shop\r\nContent-Type: application/x-www-form-urlencoded\r\n"


@pytest.fixture
def shop(sqlite_shop):
    sqlite_shop.server = sqlite_shop.set_up().serve("--workers", "1")
    return sqlite_shop


@pytest.fixture
def client(shop):
    """Opens a connection and sends this much."""
    with ExitStack() as opened:

        def connect(sent):
            connection = opened.enter_context(socket.create_connection(("127.0.0.1", shop.port)))
            connection.settimeout(20)
            connection.sendall(sent.encode())
            return connection

        yield connect


def paid_downloads(shop, number):
    with shop.owner() as owner:
        page = f"{shop.url}/staff/catalogue/products/numerical-pack/files"
        assert shop.post(owner, page, {"file": ("pack.zip", FILE)}).ok
    orders = [shop.buy(PACK) for _ in range(number)]
    eventually(lambda: all(shop.status(order) == "paid" for order in orders))
    return [f"{order['url']}/files/1" for order in orders]


def sells(shop):
    return shop.checkout(PACK).status_code == 201 and answers(shop.url)


def test_slow_downloads_all_progress_up_to_their_limits_and_the_shop_goes_on_selling(shop, client):
    def start(url):
        download = client(f"GET {urlsplit(url).path} HTTP/1.1\r\nHost: shop\r\n\r\n")
        assert download.recv(12) == b"HTTP/1.1 200"
        return download

    *busy, other = paid_downloads(shop, MOST_DOWNLOADS // MOST_DOWNLOADS_OF_AN_ORDER + 2)
    wanted = [url for url in busy for _ in range(MOST_DOWNLOADS_OF_AN_ORDER)]
    phones = [start(url) for url in wanted[:100]]
    assert sells(shop)
    one_too_many = requests.get(busy[0])
    assert (one_too_many.status_code, "6 downloads under way" in one_too_many.text) == (429, True)

    phones += map(start, wanted[100:MOST_DOWNLOADS])
    refused = requests.get(other, timeout=5)
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "30")
    for _ in range(THREADS):  # making room for a crowd never costs a download
        client(FORM)
    assert sells(shop)
    for phone in phones:
        assert len(phone.makefile("rb").read(100_000)) == 100_000
    rest = phones[1].makefile("rb")
    nearly_all = rest.read(len(FILE) - 200_000)
    assert (len(nearly_all), nearly_all[-256:] in FILE[:512]) == (len(FILE) - 200_000, True)

    phones[0].close()
    eventually(lambda: requests.head(busy[0]).ok)
    resumed = requests.get(other, headers={"Range": "bytes=19000001-"})
    assert (resumed.status_code, resumed.content == FILE[19_000_001:]) == (206, True)


@pytest.mark.parametrize(
    ("sent", "clients"),
    [
        pytest.param(f"{FORM}Content-Length: 500\r\n\r\ndate=", 40, id="half a form"),
        pytest.param(f"{FORM}Transfer-Encoding: chunked\r\n\r\n9\r\nd", 40, id="half a chunk"),
        pytest.param(f"{FORM}Content-Length: 9000000\r\n\r\n", 40, id="an unsent upload"),
        pytest.param("GET /healthz HTTP/1.0\r\n\r\n", 40, id="no goodbye"),
        pytest.param(f"{FORM}Content-Length: 500\r\n\r\n", THREADS + 60, id="more than threads"),
    ],
)
def test_stalled_clients_do_not_stop_the_shop(shop, client, sent, clients):
    for _ in range(clients):
        client(sent)
    began = time.monotonic()
    assert (sells(shop), time.monotonic() - began < 15) == (True, True)
    assert '"error"' not in shop.log


def test_a_slow_form_is_waited_for_and_one_cut_short_is_not_acted_on(shop, client):
    def start(length):
        return client(
            f"POST /api/v1/codes HTTP/1.1\r\nHost: shop\r\nAuthorization: Bearer {shop.key}\r\n"
            f'Content-Length: {length}\r\n\r\n{{"percent": 10}}'
        )

    slow, cut = start(16), start(17)
    cut.shutdown(socket.SHUT_WR)
    assert cut.recv(12) == b""
    slow.sendall(b" ")
    assert slow.recv(12) == b"HTTP/1.1 201"
    chunked = requests.post(
        f"{shop.url}/api/v1/codes",
        iter([b'{"percent"', b": 10}"]),
        headers={"Authorization": f"Bearer {shop.key}"},
    )
    assert chunked.status_code == 201


def test_stalled_uploads_by_staff_do_not_stop_the_shop(shop, client):
    with shop.owner() as owner:
        cookie = owner.cookies["holdfirst"]
    for _ in range(40):
        client(
            "POST /staff/catalogue/products/numerical-pack/files HTTP/1.1\r\nHost: shop\r\n"
            f"Cookie: holdfirst={cookie}\r\nContent-Type: multipart/form-data; boundary=x\r\n"
            "Content-Length: 5000000\r\n\r\n--x"
        )
    assert sells(shop)


def test_a_stop_waits_for_no_slow_client_and_takes_no_more_jobs(shop, client):
    [url] = paid_downloads(shop, 1)
    eventually(lambda: len(shop.mail.messages) == 2)
    client(f"GET {urlsplit(url).path} HTTP/1.1\r\nHost: shop\r\n\r\n").recv(1)
    client("")
    shop.mail.seconds_each = 1
    for order in [shop.checkout(PACK).json() for _ in range(8)]:
        shop.stripe.pay(order["checkout_url"])
    eventually(lambda: len(shop.mail.messages) == 3)
    shop.server.send_signal(signal.SIGTERM)
    sent = len(shop.mail.messages)
    assert (shop.server.wait(15), len(shop.mail.messages) - sent <= 2) == (0, True)


def test_behind_caddy_an_idle_connection_is_still_open_for_the_next_form(shop):
    program, port = shutil.which("caddy") or lacking("Caddy"), free_port()
    file = shop.folder / "Caddyfile"
    file.write_text(
        f"{{\nadmin off\n}}\nhttp://127.0.0.1:{port} {{\nbind 127.0.0.1\n"
        f"reverse_proxy 127.0.0.1:{shop.port}\n}}\n"
    )
    folders = dict.fromkeys(("XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(shop.folder))
    shop.spawn(program, "run", "--config", file, **folders)
    eventually(lambda: answers(f"http://127.0.0.1:{port}"))

    def connections():
        """The clients' ports, from the kernel's table of established connections."""
        with open("/proc/net/tcp") as table:
            return set(re.findall(rf":{shop.port:04X} \w+:(\w+) 01 ", table.read()))

    kept = eventually(lambda: len(found := connections()) == 1 and found)
    time.sleep(4)  # gunicorn's own limit is 2 s
    assert connections() == kept
    assert shop.checkout(PACK, url=f"http://127.0.0.1:{port}").status_code == 201
    browser = HTTPConnection("127.0.0.1", port)
    browser.request("GET", "/pricing", headers={"User-Agent": BROWSER})
    assert (browser.getresponse().status, kept <= connections()) == (200, True)
    browser.close()


def test_the_threads_and_connections_that_a_crowd_needed_end_when_it_has_gone(shop, client):
    [worker] = psutil.Process(shop.server.pid).children()

    def connections():
        return sum(each.path.endswith("-wal") for each in worker.open_files())

    with ThreadPoolExecutor(16) as visitors:
        eventually(
            lambda: (
                all(visitors.map(requests.get, [f"{shop.url}/pricing"] * 64)) and connections() > 12
            )
        )
    at_most = connections()
    crowd = [client("GET /pricing HTTP/1.1\r\n") for _ in range(100)]
    eventually(lambda: worker.num_threads() > 100)
    time.sleep(1.5)  # the server looks at its crowd once a second
    for each in crowd:
        each.close()
    eventually(lambda: worker.num_threads() < 30 and connections() < at_most / 2)
    assert sells(shop)
