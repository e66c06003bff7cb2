"""Format 1 kept a product's one image as it was uploaded."""

import pytest

from services.catalogue import catalogue, inventory, pictures
from services.storage import storage
from tests.support.databases import DATABASES
from tests.support.pictures import PLACE, from_a_phone
from tests.support.world import MINUTE

IMAGES = {"numerical-pack": from_a_phone(), "verbal-pack": b"RIFF, which was all that was checked"}


@pytest.mark.parametrize("source", DATABASES)
def test_each_becomes_a_picture_once_and_staff_are_told_of_one_that_cannot(open_old_shop, source):
    named = "UPDATE products SET image = slug || '.jpg'"
    with open_old_shop(source, after_running=[named]) as shop:
        with shop.app.app_context():
            paths = {slug: storage.path_of(f"{slug}.jpg") for slug in IMAGES}
        for slug, content in IMAGES.items():
            paths[slug].write_bytes(content)
        shop.work()
        shop.wait(MINUTE)

        with shop.app.app_context():
            products, orphans = catalogue.current().products, inventory.orphans()
        [picture] = [each for product in products.values() for each in product.pictures]
        served = shop.visitor().get(pictures.path_to(picture))
        assert (products["numerical-pack"].pictures, picture.height) == ((picture,), 120)
        assert (served.status, PLACE.encode() in served.response.data) == (200, False)
        assert not paths["numerical-pack"].exists()
        assert [list(names) for names in orphans.values()] == [["verbal-pack.jpg"]]
        activity = shop.staff(email="new@shop.example").get("/staff/activity").text
        assert activity.count(f"Could not read the image of {products['verbal-pack'].name}") == 1
        # The others' files are not in the folder, and may yet be put back.
        waiting = shop.sql("SELECT slug FROM products WHERE image IS NOT NULL")
        assert {slug for (slug,) in waiting} == products.keys() - IMAGES.keys() != set()
