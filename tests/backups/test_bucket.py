"""Files and backups in a real S3-compatible server."""

import os
import threading
import time
import tracemalloc
import zipfile
from datetime import timedelta
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from io import BytesIO

import pytest
import requests
from pydantic import SecretStr
from werkzeug.http import parse_options_header

from gateways import bucket as gateway
from models.database import transaction
from rules.bucket_url import parse_bucket_url
from rules.errors import BucketError, NotSetUp
from services.catalogue import catalogue, pictures
from services.storage import storage, stores
from services.upkeep import backups, kept_backups
from settings import Settings
from tests.support import keeping
from tests.support.books import attached
from tests.support.buckets import SECRET
from tests.support.clients import PACK, Visitor
from tests.support.letters import set_brand
from tests.support.world import DAY, HOUR, MINUTE

FILES = "/staff/catalogue/products/numerical-pack/files"
GALLERY = "/staff/catalogue/products/numerical-pack/gallery"


def downloaded(app, link):
    page = Visitor(app).get(link)
    return requests.get(page.location).content if page.location else page.response.data


def logo_of(shop):
    with shop.app.app_context():
        return pictures.path_to(catalogue.current().brand.logo, small=True)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(gateway, "_QUICK_SECONDS", 1)


def test_a_download_is_a_signed_link_to_an_attachment(bucket_shop, bucket, world, monkeypatch):
    name = "Zoë's 100% पैक; a+b&c.html"
    world.staff().fill_in(FILES, file=(BytesIO(b"<script>"), name))
    assert (bucket_shop.stored(), len(bucket.keys("files/"))) == ([], 1)
    [link] = bucket_shop.links(order := world.buy(PACK))
    page = world.visitor().get(link)
    assert (page.status, page.headers["Cache-Control"]) == (302, "private, no-store")
    file = requests.get(page.location)
    assert (file.content, file.headers["Content-Type"]) == (b"<script>", "application/octet-stream")
    disposition = parse_options_header(file.headers["Content-Disposition"])
    assert disposition == ("attachment", {"filename": name})
    assert requests.get(page.location, headers={"Range": "bytes=1-6"}).content == b"script"
    assert requests.get(page.location.replace("attachment", "inline")).status_code == 403
    assert not requests.get(page.location.partition("?")[0]).ok

    monkeypatch.setattr(storage, "LINK_LASTS", timedelta(seconds=1))
    brief = world.visitor().get(link).location
    time.sleep(2)
    assert ("X-Amz-Expires=300" in page.location, requests.get(brief).status_code) == (True, 403)

    unpaid = world.api.checkout(PACK, email="other@example.com")
    assert world.visitor().get(link.replace(order["url"][-20:], unpaid["url"][-20:])).status == 404
    assert world.visitor().get(f"{unpaid['url']}/files/{link.rpartition('/')[2]}").status == 404
    bucket_shop.remove_files()
    assert bucket.keys("files/") == []


def test_another_machine_serves_pictures_and_samples_with_no_shared_folder(
    bucket_shop, bucket, world, tmp_path
):
    set_brand(world, owner := world.staff())
    owner.fill_in(GALLERY, "form:has(#sample) .primary", sample=(BytesIO(b"Page 1"), "one.pdf"))
    (tmp_path / "other").mkdir()
    bucket_shop.configure(data_dir=tmp_path / "other")
    assert downloaded(world.app, "/products/numerical-pack/sample") == b"Page 1"
    first = world.visitor().get(logo_of(bucket_shop))
    with bucket.server.frozen():
        again = world.visitor().get(logo_of(bucket_shop))
        world.buy(PACK)
    for page in (first, again):
        assert (page.status, page.response.mimetype) == (200, "image/png")
        assert page.headers["Cache-Control"] == "public, max-age=31536000"
        assert "Cookie" not in page.headers["Vary"]
    assert first.response.data == again.response.data
    assert "<logo@shop>" in [part["Content-ID"] for part in world.mail.messages[-1].walk()]


def test_a_silent_bucket_stops_no_sale_and_loses_nothing(impatient, bucket_shop, bucket, world):
    shop, owner = bucket_shop, world.staff()
    set_brand(world, owner)
    shop.add()
    before = bucket.keys()
    with bucket.server.frozen():
        began = time.monotonic()
        [link] = shop.links(world.buy(PACK))
        assert "TEST-R-000001.pdf" in attached(world.mail.messages[-1])
        assert [world.visitor().get(it).status for it in (link, logo_of(shop))] == [503, 503]
        refused = owner.fill_in(FILES, file=(BytesIO(b"more"), "more.pdf"))
        assert (refused.status, "The bucket did not answer" in refused.text) == (502, True)
        shop.tick()
        shop.tick(5 * MINUTE)
        assert "The bucket did not answer" in shop.concerns()[0]
        assert time.monotonic() - began < 30
    shop.configure()  # as when it has been left alone for long enough
    assert (bucket.keys(), downloaded(world.app, link)) == (before, b"%PDF")
    shop.tick(HOUR)
    assert (len(shop.backups()), shop.concerns()) == (2, [])
    assert len(bucket.keys("backups/nightly")) == 2  # one, and its proof


def test_while_the_bucket_cannot_be_used_one_a_night_is_made_on_the_machine(
    bucket_shop, bucket, world, tmp_path, new_database
):
    shop = bucket_shop
    shop.add()
    [link] = shop.links(world.buy(PACK))
    shop.configure(bucket_url=SecretStr(bucket.url_with("wrong")), backups_kept=2)
    for wait, made in [(0, 1), (HOUR, 1), (DAY, 2), (HOUR, 2), (DAY, 2)]:
        shop.tick(wait)
        here = sorted((shop.folder / "backups").glob("*.zip"))
        assert len(here) == made
    assert here[-1].name.startswith("nightly-20300117")
    assert "The nightly backup is failing" in shop.concerns()[0]
    with shop.new_machine(tmp_path / "new", new_database(), bucket_url=bucket.url) as app:
        with app.app_context():
            backups.restore(here[-1])
        assert downloaded(app, link) == b"%PDF"


def test_an_outage_costs_no_backup_in_the_bucket_and_no_file_of_one_made_meanwhile(
    bucket_shop, bucket, world, tmp_path, new_database
):
    shop = bucket_shop
    shop.configure(backups_kept=3)
    shop.add("old.pdf", b"old")
    shop.tick()
    shop.night()
    before = shop.backups()
    shop.add("new.pdf", b"new")  # which no backup in the bucket has
    links = shop.links(world.buy(PACK))
    shop.use(bucket.url_with("wrong"))
    shop.night()
    shop.night()
    last = max((shop.folder / "backups").glob("*.zip"))
    shop.remove_files()
    shop.use(bucket.url)
    shop.tick(HOUR)
    assert shop.backups()[:2] == before
    shop.night()
    for key in bucket.keys("files/"):  # what the outage left behind
        with shop.app.app_context():
            storage.discard(key.removeprefix("files/"))
    with shop.new_machine(tmp_path / "new", new_database(), bucket_url=bucket.url) as app:
        with app.app_context():
            backups.restore(last)
        assert sorted(downloaded(app, link) for link in links) == [b"new", b"old"]
    shop.night()
    assert (shop.stored("backups"), bucket.keys("backups/files/")) == ([], [])


def test_backups_that_lack_the_buckets_files_replace_no_whole_one(shop, bucket):
    shop.configure(backups_kept=1)
    shop.add()
    shop.tick()
    [whole] = shop.backups()
    shop.use(bucket.url)
    shop.add("in-the-bucket.pdf")
    shop.use(bucket.url_with("wrong"))
    shop.night()
    shop.night()
    here = [name for name in shop.stored("backups") if name.endswith(".zip")]
    assert (here[0], len(here)) == (whole, 2)


@pytest.mark.parametrize("has_the_url", [True, False])
def test_only_the_buckets_secret_opens_the_shops_key(
    bucket_shop, bucket, tmp_path, new_database, caplog, has_the_url
):
    bucket_shop.tick()
    [name], key = bucket_shop.backups(), (bucket_shop.folder / "secret-key").read_bytes()
    with bucket_shop.app.app_context():
        file = kept_backups.fetch(stores.bucket(), name, tmp_path)
    with zipfile.ZipFile(file) as archive:
        assert not any(key.strip() in archive.read(each) for each in archive.namelist())
    settings = {"bucket_url": bucket.url} if has_the_url else {}
    with bucket_shop.new_machine(tmp_path / "new", new_database(), **settings) as app:
        with app.app_context():
            backups.restore(file)
        assert Visitor(app).get("/pricing").status == 200
    assert ((tmp_path / "new/secret-key").read_bytes() == key) == has_the_url
    assert ("again under Set-up" in caplog.text) != has_the_url


def test_a_wrong_key_is_named_and_never_quoted(shop, bucket, caplog):
    shop.use(bucket.url_with("wr0ng-secret"))
    shop.tick()
    findings = [shop.finding(name) for name in ("Bucket", "Backups")]
    assert [(it.level, "SignatureDoesNotMatch" in it.text) for it in findings] == [
        ("fault", True)
    ] * 2
    assert "wr0ng" not in f"{findings}{caplog.text}"


def test_nothing_is_put_in_a_bucket_that_anyone_can_read(shop, tmp_path):
    (tmp_path / "open").mkdir()
    with shop.app.app_context():
        (tmp_path / "open/claim").write_text(stores.installation().mark)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as it:
        threading.Thread(target=it.serve_forever, args=[0.01]).start()
        shop.use(f"s3://key:secret@open?endpoint=http://127.0.0.1:{it.server_port}")
        shop.tick()
        shop.tick(5 * MINUTE)
        it.shutdown()
    assert "Anyone can read the bucket" in shop.concerns()[0]


def test_the_bucket_is_never_called_in_a_transaction(bucket_shop):
    with bucket_shop.app.app_context(), transaction(), pytest.raises(RuntimeError, match="never"):
        storage.link_to("name", "name")


def test_a_move_can_be_stopped_and_the_shop_serves_throughout(shop, bucket, world):
    contents = [b"one", b"two", b"three"]
    for content in contents:
        shop.add(content.decode(), content)
    links = shop.links(world.buy(PACK))
    shop.use(bucket.url)
    with shop.app.app_context():
        next(storage.move_to_bucket())
    assert (len(shop.stored()), len(bucket.keys("files/"))) == (2, 1)
    assert [downloaded(world.app, link) for link in links] == contents
    assert "still has 2 files" in shop.finding("Bucket").text
    shop.tick()
    assert len(bucket.keys("backups/files/")) == 3

    damaged = shop.stored()[0]
    whole = (shop.folder / "files" / damaged).read_bytes()
    bucket.write(f"files/{damaged}", b"?" * len(whole))
    with shop.app.app_context():
        with pytest.raises(BucketError, match="differs"):
            list(storage.move_to_bucket())
        assert damaged in shop.stored()
        bucket.write(f"files/{damaged}", whole)
        assert [len(list(storage.move_to_bucket())) for _ in range(2)] == [2, 0]
    assert (shop.stored(), [downloaded(world.app, link) for link in links]) == ([], contents)
    assert [shop.finding(name).level for name in ("Files", "Bucket", "Backups")] == ["ok"] * 3


def test_a_big_file_is_never_in_memory_whole(bucket, tmp_path):
    with (tmp_path / "big").open("w+b") as big:
        big.truncate(size := 120_000_000)
        store = gateway.Bucket(parse_bucket_url(bucket.url))
        tracemalloc.start()
        store.put("big", big)
        with store.open("big") as content:
            read = sum(map(len, iter(partial(content.read, 1_000_000), b"")))
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert (read, peak < size / 2) == (size, True)


def test_backups_go_there_and_the_machines_old_ones_go_in_their_turn(shop, bucket, world):
    shop.configure(backups_kept=2)
    shop.add()
    shop.tick()
    shop.use(bucket.url)
    bucket.write("backups/mine.zip", b"not the shop's")
    assert "The bucket lacks" in world.staff().get("/staff").text_of("#backups")
    for _ in range(3):
        shop.night()
    assert (shop.stored("backups"), shop.stored("backups/files")) == (["files"], [])
    ours = [name + end for name in shop.backups() for end in ("", ".json")]
    assert bucket.keys("backups/") == [f"files/{shop.stored()[0]}", "mine.zip", *ours]
    said = world.staff(email="new@shop.example").get("/staff").text_of("#backups")
    assert (len(ours), "It is in the bucket" in said, "at risk" in said) == (4, True, False)


def test_a_restored_copy_only_reads_the_bucket_until_it_claims_it(
    bucket_shop, bucket, world, tmp_path, new_database
):
    shop = bucket_shop
    shop.add("removed.pdf", b"removed")
    [removed] = shop.links(order := world.buy(PACK))
    shop.tick()
    shop.remove_files()
    shop.add("kept.pdf", b"kept")
    [kept] = shop.links(order)
    shop.night()
    before, settings = bucket.keys(), {"bucket_url": bucket.url, "backups_kept": 1}

    with shop.new_machine(tmp_path / "older", new_database(), **settings) as app:
        with app.app_context():
            backups.restore_from_bucket(shop.backups()[0])
        assert downloaded(app, removed) == b"removed"

    with shop.new_machine(tmp_path / "newest", new_database(), **settings) as app:
        keeping.tick(app)
        with app.app_context():
            assert backups.restore_from_bucket(None) == shop.backups()[1]
        assert downloaded(app, kept) == b"kept"
        keeping.remove_files(app)
        for _ in range(2):
            world.skip(HOUR)
            keeping.tick(app)
        assert bucket.keys() == before
        assert "`holdfirst bucket claim`" in keeping.concerns(app)[0]

        with app.app_context():
            stores.claim()
        world.skip(HOUR)
        keeping.tick(app)
        assert (keeping.concerns(app), len(shop.backups())) == ([], 1)
    with pytest.raises(BucketError, match="belongs to another shop"):
        shop.add("late.pdf")


def test_a_backup_by_hand_needs_no_bucket_to_restore(bucket_shop, world, tmp_path, new_database):
    bucket_shop.add(content=(content := os.urandom(2000)))
    [link] = bucket_shop.links(world.buy(PACK))
    with world.app.app_context():
        backups.back_up(tmp_path / "shop.zip")
    with bucket_shop.new_machine(tmp_path / "new", new_database()) as app:
        with app.app_context():
            backups.restore(tmp_path / "shop.zip")
        assert Visitor(app).get(link).response.data == content


def test_the_url_carries_everything():
    url = parse_bucket_url("s3://KEY:a/b+c%40d@my.shop/a/b/?region=eu-west-2")
    assert (url.key, url.secret, url.name, url.prefix) == ("KEY", "a/b+c@d", "my.shop", "a/b/")
    assert (url.endpoint, "a/b+c" in repr(url)) == ("https://s3.eu-west-2.amazonaws.com", False)
    assert parse_bucket_url("s3://k:s@shop?endpoint=https://s3.example/").prefix == ""


@pytest.mark.parametrize(
    "url",
    [
        "s3://shop",
        f"https://key:{SECRET}@shop",
        f"s3://key:{SECRET}@shop/../other",
        f"s3://key:{SECRET}@shop?secret={SECRET}",
        f"s3://key:{SECRET}@shop?region=a/b",
        f"s3://key:{SECRET}@shop?endpoint=http://s3.example",
        f"s3://key:{SECRET}@shop?endpoint=https://s3.example/shop",
    ],
)
def test_a_bad_url_is_refused_without_being_quoted(url, monkeypatch):
    monkeypatch.setenv("HOLDFIRST_BUCKET_URL", url)
    with pytest.raises(NotSetUp, match=r"^HOLDFIRST_BUCKET_URL: ") as refused:
        Settings.from_environment()
    assert SECRET not in str(refused.value)
