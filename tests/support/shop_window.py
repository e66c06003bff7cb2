"""Dress the sample shop's products."""

from io import BytesIO

from PIL import Image

from rules.actors import COMMAND_LINE
from rules.catalogue_entries import entry_of_product, entry_of_shop
from services.catalogue import catalogue, gallery


def change(world, slug, **changes):
    with world.app.app_context():
        shop = catalogue.current()
    entry = entry_of_product(shop, shop.products[slug])
    world.load({"products": {slug: entry | changes}})


def change_shop(world, **changes):
    with world.app.app_context():
        entry = entry_of_shop(catalogue.current())
    world.load({"shop": entry | changes})


def add_pictures(world, slug, *sizes, description=""):
    with world.app.app_context():
        for size in sizes:
            Image.new("RGB", size, "steelblue").save(content := BytesIO(), "JPEG")
            content.seek(0)
            gallery.add_picture(catalogue.product_row(slug), content, COMMAND_LINE, description)


def add_sample(world, slug, content):
    with world.app.app_context():
        gallery.set_sample(catalogue.product_row(slug), "part.pdf", BytesIO(content), COMMAND_LINE)
