"""Losing the machine, with real processes."""

import subprocess
import sys

import requests

from tests.support.clients import PACK
from tests.support.live import environment, eventually
from tests.support.world import ROOT


def test_a_shop_moves_to_a_bucket_and_comes_back_on_a_new_machine(shop, bucket, new_database):
    shop.set_up().serve()
    with shop.owner() as owner:
        page = f"{shop.url}/staff/catalogue/products/numerical-pack/files"
        shop.post(owner, page, {"file": ("pack.pdf", b"%PDF")})
    order = shop.buy(PACK)
    eventually(lambda: shop.status(order) == "paid")
    shop.kill()

    shop.settings |= {"bucket_url": bucket.url, "backups_kept": 14}
    assert "has 1 more file," in shop.run("bucket", "move").stdout
    shop.serve()
    eventually(lambda: any(key.endswith(".json") for key in bucket.keys("backups/")), 60)
    shop.kill()

    shop.settings |= {"data_dir": shop.folder / "new", "database_url": new_database()}
    shop.serve()
    for path in ("/", "/pricing", "/staff/login"):
        requests.get(shop.url + path)
    [listed] = shop.run("backups").stdout.split()
    restored = shop.run("restore", "--from-bucket", listed)
    assert "`holdfirst bucket claim`" in restored.stderr
    shop.run("bucket", "claim", "--yes")
    shop.kill()
    shop.serve()
    file = requests.get(f"{order['url']}/files/1")
    assert (file.content, file.url.startswith(bucket.server.endpoint)) == (b"%PDF", True)
    assert "s3cr3t" not in shop.log


def test_a_shop_with_no_bucket_does_not_load_its_library(tmp_path):
    code = (
        "import sys, app, commands; from services.storage import storage\n"
        "with app.create_app().app_context(): storage.sizes()\n"
        "assert 'minio' not in sys.modules"
    )
    subprocess.run(
        [sys.executable, "-c", code], env=environment(data_dir=tmp_path), cwd=ROOT, check=True
    )
