"""A product's pictures and its free sample."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from io import BytesIO

import pytest

from blueprints import capacity
from models import database
from rules.actors import COMMAND_LINE
from services.catalogue import catalogue, gallery, inventory, pictures
from services.storage import storage
from services.upkeep import backups, doctor
from tests.support.clients import PACK, Visitor
from tests.support.languages import escaped, offer, speaker, text_in
from tests.support.pictures import PLACE, from_a_phone, plain
from tests.support.world import Rig, sample

SLUG = "verbal-pack"
GALLERY, SAMPLE = f"/staff/catalogue/products/{SLUG}/gallery", f"/products/{SLUG}/sample"
UPLOAD_SAMPLE = "form:has(#sample) .primary"


def upload(owner, *contents):
    chosen = [(BytesIO(each), f"photo-{n}.jpg") for n, each in enumerate(contents, 1)]
    return owner.fill_in(GALLERY, "form:has(#pictures) .primary", pictures=chosen)


def upload_sample(owner, content=b"Chapter 1", name="chapter.pdf"):
    return owner.fill_in(GALLERY, UPLOAD_SAMPLE, sample=(BytesIO(content), name))


def product(world):
    with world.app.app_context():
        return catalogue.current().products[SLUG]


def widths(world):
    return [picture.width for picture in product(world).pictures]


def button(label):
    return f"button[aria-label='{label}']"


@pytest.fixture
def stored(world):
    """The files that have been stored since the test began."""

    def names():
        with world.app.app_context():
            return set(storage.sizes())

    before = names()
    return lambda: names() - before


def test_good_pictures_are_added_and_each_bad_one_is_named(world, stored):
    owner = world.staff()
    answer = upload(owner, from_a_phone(), b"<svg/>", plain(30, 20))
    assert answer.all("#toasts span, #toasts .good") == [
        "“photo-2.jpg” is not added. That is an SVG drawing, which could carry a script. "
        "Export it as a PNG.",
        "Added 2 pictures.",
    ]
    assert (widths(world), len(stored())) == ([80, 30], 4)
    for name in stored():
        served = world.visitor().get(f"/pictures/{name}")
        assert (served.status, PLACE.encode() in served.response.data) == (200, False)


@pytest.mark.parametrize(
    ("contents", "problem"),
    [
        ([], "Choose a picture first"),
        ([plain()[:60]], "cut short"),
        ([plain() + bytes(25_000_000)], "over 25 MB"),
        ([plain()] * 13, "can have 12 pictures, and that would make 13"),
    ],
    ids=["none", "damaged", "too heavy", "too many"],
)
def test_a_refusal_is_beside_the_field_and_stores_nothing(world, stored, contents, problem):
    answer = upload(world.staff(), *contents)
    assert (answer.status, stored(), widths(world)) == (422, set(), [])
    assert problem in answer.text_of("#pictures-problem")


def test_pictures_are_described_moved_and_removed_from_a_stale_tab(world, stored):
    owner = world.staff()
    upload(owner, plain(10), plain(20), plain(30))
    tabs = [owner.get(GALLERY) for _ in range(3)]
    for tab in tabs:
        owner.press(tab, button("Earlier: picture 3"))
        assert widths(world) == [10, 30, 20]
    owner.press(tabs[0], button("As cover: picture 2"))
    owner.press(tabs[0], button("Save the description of picture 1"), description="<b>A pot")
    assert [(it.width, it.description) for it in product(world).pictures] == [
        (20, ""),
        (10, "<b>A pot"),
        (30, ""),
    ]
    url = pictures.path_to(product(world).pictures[1])
    owner.press(tabs[0], button("Remove picture 1"))
    for label in ("Remove picture 1", "Later: picture 1", "Save the description of picture 1"):
        assert "has been removed" in owner.press(tabs[1], button(label)).text_of("#toasts")
    assert (widths(world), len(stored()), owner.get(url).status) == ([20, 30], 4, 404)


def test_edits_at_the_same_time_lose_no_picture_and_keep_the_limit(world, stored):
    def add(width):
        with world.app.app_context():
            row = catalogue.product_row(SLUG)
            catalogue.apply(sample())
            gallery.add_picture(row, BytesIO(plain(width)), COMMAND_LINE)

    with ThreadPoolExecutor(4) as pool:
        tries = {width: pool.submit(add, width) for width in range(1, 15)}
    added = [width for width, each in tries.items() if not each.exception()]
    assert (sorted(widths(world)), len(added), len(stored())) == (added, 12, 24)


@pytest.mark.parametrize("name", ["page.html", "drawing.svg", "script.js", "Kapitel – 1.pdf"])
def test_a_sample_is_only_ever_downloaded(world, name):
    upload_sample(world.staff(), b"<script>alert(1)</script>", f"../{name}")
    answer = world.visitor().get(SAMPLE)
    assert (answer.response.data, product(world).sample.name) == (
        b"<script>alert(1)</script>",
        name,
    )
    assert answer.headers["Content-Disposition"].startswith("attachment")
    assert answer.headers["Content-Type"] == "application/octet-stream"
    assert answer.headers["X-Content-Type-Options"] == "nosniff"


def test_a_sample_is_replaced_removed_and_served_only_while_on_sale(world, stored):
    owner, visitor = world.staff(), world.visitor()
    assert [visitor.get(url).status for url in (SAMPLE, "/products/none/sample")] == [404, 404]
    assert "empty" in upload_sample(owner, b"").text_of("#sample-problem")
    stale = upload_sample(owner)
    upload_sample(owner, b"Chapter 2")
    assert "or replaced" in owner.press(stale, "#its-sample button").text_of("#toasts")
    assert (visitor.get(SAMPLE).response.data, len(stored())) == (b"Chapter 2", 1)
    owner.fill_in(
        f"/staff/catalogue/products/{SLUG}/edit",
        "#entry .primary",
        on_sale=[],
        delivery="elsewhere",
    )
    assert (visitor.get(SAMPLE).status, len(stored())) == (404, 1)
    owner.fill_in(GALLERY, "#its-sample button")
    assert (product(world).sample, stored()) == (None, set())


def test_samples_cannot_take_the_room_of_paid_downloads(world):
    upload_sample(owner := world.staff())
    owner.fill_in("/staff/catalogue/products/numerical-pack/files", file=(BytesIO(b"All"), "a.pdf"))
    paid = owner.get(world.buy(PACK)["url"]).html.select_one(".downloads a")["href"]
    slow = [world.app.test_client().get(SAMPLE) for _ in range(capacity.MOST_SAMPLES)]
    statuses = (
        [each.status_code for each in slow[-1:]],
        owner.get(SAMPLE).status,
        owner.get(paid).status,
    )
    for each in slow:
        each.close()
    assert (statuses, owner.get(SAMPLE).status) == (([200], 503, 200), 200)


def test_what_cannot_be_had_is_refused_in_the_buyers_language(world):
    offer(world)
    for url in (SAMPLE, "/pictures/gone.jpg", f"{world.buy(PACK)['url']}/files/1"):
        page = speaker(world).get(url)
        assert (page.status, escaped(text_in(page.html.select_one("main .notice")))) == (404, [])


def test_deleting_a_product_deletes_its_pictures_and_its_sample(world, stored):
    upload(owner := world.staff(), plain())
    upload_sample(owner)
    assert len(stored()) == 3
    owner.act(f"/staff/catalogue/products/{SLUG}/edit", "/delete")
    assert stored() == set()


def test_a_backup_has_them_and_the_doctor_knows_whose_each_file_is(world, tmp_path, stored):
    upload(owner := world.staff(), plain())
    upload_sample(owner)
    with world.app.app_context():
        with (
            pictures.stored(BytesIO(plain()), "") as logo,
            catalogue.changing_the_shop() as (row, _),
        ):
            row.brand = replace(row.brand, logo=logo)
        backups.back_up(tmp_path / "shop.zip")
        orphans, on_sqlite = set().union(*inventory.orphans().values()), database.on_sqlite()
    assert (len(stored()), stored() & orphans) == (5, set())
    if on_sqlite:  # a dump of PostgreSQL is restored by its own tool, whatever is in it
        with Rig(tmp_path / "new", None, world.rig.sandbox, world.mail) as new:
            with new.app.app_context():
                backups.restore(tmp_path / "shop.zip")
            urls = SAMPLE, pictures.path_to(logo), pictures.path_to(product(world).pictures[0])
            assert [Visitor(new.app).get(url).status for url in urls] == [200] * 3

    with world.app.app_context():
        for name in (logo.name, product(world).sample.stored_as):
            storage.path_of(name).unlink()
        finding = doctor.examine()["Files"]
    assert finding.level == "fault"
    assert f"Files of {product(world).name} and the brand are missing" in finding.text


def test_a_picture_or_a_sample_whose_file_is_lost_is_not_found(world):
    upload(owner := world.staff(), plain())
    upload_sample(owner)
    [picture], lost = product(world).pictures, product(world).sample
    with world.app.app_context():
        for name in (picture.name, lost.stored_as):
            storage.path_of(name).unlink()
    assert [world.visitor().get(it).status for it in (pictures.path_to(picture), SAMPLE)] == [
        404
    ] * 2
