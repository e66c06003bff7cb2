"""A shop's files and nightly backups, as its owner meets them."""

import shutil
from contextlib import contextmanager
from io import BytesIO

from pydantic import SecretStr

from rules.actors import COMMAND_LINE
from services import worker
from services.catalogue import catalogue, files
from services.storage import stores
from services.upkeep import attention, doctor, kept_backups
from tests.support.clients import PACK
from tests.support.world import DAY, Rig


class Keeper:
    """The world's shop, with a data folder of its own."""

    def __init__(self, world, folder):
        self.world, self.app, self.folder, self._settings = world, world.app, folder, {}
        folder.mkdir()
        shutil.copy(world.rig.settings.data_dir / "secret-key", folder)
        self.configure(data_dir=folder)

    def configure(self, **changes):
        self._settings |= changes
        self.world.configure(**self._settings)

    def use(self, bucket_url):
        self.configure(bucket_url=SecretStr(bucket_url))

    def add(self, name="pack.pdf", content=b"%PDF"):
        with self.app.app_context():
            files.add(catalogue.product_row(PACK["product"]), name, BytesIO(content), COMMAND_LINE)

    def remove_files(self):
        remove_files(self.app)

    def links(self, order):
        page = self.world.visitor().get(order["url"])
        return [each["href"] for each in page.html.select("a[href*='/files/']")]

    def tick(self, after=0):
        self.world.skip(after)
        tick(self.app)

    def night(self):
        self.tick(DAY)

    def backups(self):
        with self.app.app_context():
            return sorted(name for it in stores.readable() for name in kept_backups.names_in(it))

    def concerns(self):
        return concerns(self.app)

    def finding(self, name):
        with self.app.app_context():
            return doctor.examine()[name]

    def stored(self, folder="files"):
        return sorted(path.name for path in (self.folder / folder).glob("*"))

    @contextmanager
    def new_machine(self, folder, database_url=None, **more):
        with Rig(folder, database_url, self.world.rig.sandbox, self.world.mail, **more) as rig:
            yield rig.app


def tick(app):
    with app.app_context():
        worker.back_up()


def concerns(app):
    with app.app_context():
        return [each.text for each in attention.about_the_shop() if each.kind == "backup"]


def remove_files(app):
    with app.app_context():
        product = catalogue.product_row(PACK["product"])
        for file_id in [file.id for file in files.of_product(product)]:
            files.remove(product, file_id, COMMAND_LINE)
