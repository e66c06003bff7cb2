"""Dress the sample shop's products."""

from io import BytesIO

from PIL import Image

from rules.actors import COMMAND_LINE
from services.catalogue import catalogue, gallery


def change(world, slug, **changes):
    with world.app.app_context():
        now = catalogue.current().products[slug]
    entry = {"kind": now.kind, "name": now.name, "price": now.price // 100}
    world.load({"products": {slug: entry | changes}})


def change_shop(world, **changes):
    [(name, currency, timezone)] = world.sql("SELECT name, currency, timezone FROM shop")
    world.load({"shop": {"name": name, "currency": currency, "timezone": timezone} | changes})


def add_pictures(world, slug, *sizes, description=""):
    with world.app.app_context():
        for size in sizes:
            Image.new("RGB", size, "steelblue").save(content := BytesIO(), "JPEG")
            content.seek(0)
            gallery.add_picture(catalogue.product_row(slug), content, COMMAND_LINE, description)


def add_sample(world, slug, content):
    with world.app.app_context():
        gallery.set_sample(catalogue.product_row(slug), "part.pdf", BytesIO(content), COMMAND_LINE)
