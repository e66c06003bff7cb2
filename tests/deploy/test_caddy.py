"""The shop behind the installer's own Caddy files, with TLS, on loopback."""

import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import requests

from tests.conftest import lacking
from tests.support.clients import PACK
from tests.support.live import LiveShop, eventually
from tests.support.mailbox import free_port
from tests.support.world import ROOT

FILE = bytes(range(256)) * 120_000  # more than the sockets' buffers take


@pytest.fixture
def shop(tmp_path, sandbox, mailbox):
    with LiveShop(tmp_path, None, sandbox, mailbox) as live:
        yield live


def behind_caddy(shop, monkeypatch, main_file, patience="30s"):
    """Only ports and addresses differ from the real files. Caddy signs localhost's certificate."""
    program, port = shutil.which("caddy") or lacking("Caddy"), free_port()
    shop.url = shop.settings["public_url"] = f"https://localhost:{port}"
    shop.server = shop.set_up().serve("--workers", "1")
    site = (ROOT / "deploy/holdfirst.caddy").read_text()
    site = site.replace("shop.example {", f"localhost:{port} {{\nbind 127.0.0.1")
    site = site.replace(":8000", f":{shop.port}").replace("duration 30s", f"duration {patience}")
    (shop.folder / "holdfirst.caddy").write_text(site)
    alone = "{\nadmin off\nskip_install_trust\nauto_https disable_redirects\n"
    (shop.folder / "Caddyfile").write_text(main_file.replace("{\n", alone, 1))
    folders = dict.fromkeys(("XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(shop.folder))
    shop.spawn(program, "run", "--config", "Caddyfile", **folders)
    authority = shop.folder / "caddy/pki/authorities/local/root.crt"
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(authority))

    def answers_with_tls():
        with suppress(OSError):
            return requests.get(f"{shop.url}/healthz").ok

    eventually(answers_with_tls)


def bought_file(shop):
    with shop.owner() as owner:
        page = f"{shop.url}/staff/catalogue/products/numerical-pack/files"
        assert shop.post(owner, page, {"file": ("pack.zip", FILE)}).ok
        assert all(cookie.secure for cookie in owner.cookies)
    order = shop.buy(PACK)
    eventually(lambda: shop.status(order) == "paid")
    return order["url"]


OURS = (ROOT / "deploy/Caddyfile").read_text()
THE_OWNERS = "{\n}\nimport holdfirst.caddy\n"


def test_a_large_file_goes_up_and_comes_down_and_a_restart_only_delays(shop, monkeypatch):
    behind_caddy(shop, monkeypatch, OURS)
    url = bought_file(shop)
    with requests.get(f"{url}/files/1", stream=True) as download:
        time.sleep(1)
        assert download.content == FILE
    assert requests.get(f"{url}/files/1", headers={"Range": "bytes=-300"}).content == FILE[-300:]

    shop.server.send_signal(signal.SIGTERM)
    shop.server.wait(15)
    with ThreadPoolExecutor() as buyer:
        checkout = buyer.submit(shop.checkout, PACK)
        time.sleep(0.5)
        shop.serve("--workers", "1")
        assert checkout.result().status_code == 201


@pytest.mark.parametrize("main_file", [OURS, THE_OWNERS], ids=["ours", "the owner's"])
def test_no_failure_puts_an_orders_token_in_caddys_log(shop, monkeypatch, main_file):
    behind_caddy(shop, monkeypatch, main_file, patience="100ms")
    url = bought_file(shop)
    from_the_order = {"Referer": url}
    requests.get(f"{url}/files/1", headers=from_the_order, stream=True).close()
    with requests.get(f"{url}/files/1", headers=from_the_order, stream=True) as download:
        shop.server.send_signal(signal.SIGTERM)
        shop.server.wait(15)
        with pytest.raises(requests.RequestException):
            len(download.content)

    down = requests.get(url, headers=from_the_order)
    assert (down.status_code, down.headers["Retry-After"]) == (503, "30")
    assert "aborting with incomplete response" in shop.log
    assert url.rpartition("/")[2] not in shop.log
