import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import requests

from tests.support.clients import PACK
from tests.support.live import eventually
from tests.support.mailbox import free_port
from tests.support.world import ROOT

SECRET = "whsec_c2VjcmV0LWZvci10ZXN0cy1vbmx5"


def test_the_example_app_is_down_comes_back_and_ends_with_the_right_access(
    sqlite_shop, monkeypatch
):
    shop, port = sqlite_shop.set_up(), free_port()
    app = f"http://127.0.0.1:{port}"
    shop.settings |= {"app_webhook_url": f"{app}/holdfirst", "app_webhook_secret": SECRET}
    shop.serve()
    kept, refunded = (shop.checkout(PACK, reference=user).json() for user in ("ann", "bob"))
    for order in (kept, refunded):
        shop.stripe.pay(order["checkout_url"])
    eventually(lambda: shop.status(kept) == shop.status(refunded) == "paid")
    shop.api(f"/orders/{refunded['id']}/refunds", {})
    eventually(shop.stripe.refunds)

    for name, value in {
        "SHOP_URL": shop.url,
        "SHOP_KEY": shop.key,
        "SHOP_WEBHOOK_SECRET": SECRET,
    }.items():
        monkeypatch.setenv(name, value)
    shop.spawn(
        sys.executable,
        "-m",
        "flask",
        "--app",
        ROOT / "examples/sellers_app.py",
        "run",
        "--port",
        str(port),
    )

    def access():
        with suppress(requests.ConnectionError):
            return [requests.get(f"{app}/users/{user}").json() for user in ("ann", "bob")]

    eventually(lambda: access() == [["numerical-pack"], []], 60)
    sent_on = requests.post(
        f"{app}/users/bob/buy/verbal-pack", {"email": "bob@example.com"}, allow_redirects=False
    )
    shop.stripe.pay(sent_on.headers["Location"])
    shop.api(f"/orders/{kept['id']}/refunds", {})
    eventually(lambda: access() == [[], ["verbal-pack"]])


def test_the_running_api_keeps_to_its_openapi_document(sqlite_shop):
    shop = sqlite_shop.set_up()
    shop.serve()
    order = shop.checkout(PACK).json()["id"]
    (shop.folder / "schemathesis.toml").write_text(f"""
        [parameters]
        "path.ref" = "wheel-march"
        "path.order_id" = "{order}"
        [checks]
        # A schema cannot say which products exist, so valid-looking requests are refused too.
        positive_data_acceptance.enabled = false
        negative_data_rejection.expected-statuses = [400, 404, 414, 422]
    """)
    options = "--seed", "1", "--max-examples", "20", "--phases", "fuzzing"
    command = (
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{shop.url}/api/v1/openapi.json",
        *options,
    )
    done = subprocess.run(
        [*command, "-H", f"Authorization: Bearer {shop.key}"],
        cwd=shop.folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_example_licence_client_activates_and_is_turned_away(sqlite_shop):
    licensed = '[products.app]\nkind = "digital"\nname = "App"\nprice = 9\nlicence.activations = 1'
    shop = sqlite_shop.set_up(more=licensed)
    shop.serve()
    order = shop.buy({"product": "app"})
    [key] = eventually(lambda: shop.api(f"/orders/{order['id']}").json()["licence_keys"])

    def start_on(device):
        command = sys.executable, ROOT / "examples/licence_client.py", shop.url, "app", key, device
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    assert start_on("laptop") == start_on("laptop") == "Licensed.\n"
    assert "which is its limit" in start_on("desktop")
    shop.api(f"/orders/{order['id']}/refunds", {})
    assert start_on("laptop") == "That key is not valid.\n"
