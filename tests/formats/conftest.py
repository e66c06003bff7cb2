from contextlib import contextmanager

import pytest

from services.upkeep import backups
from tests.support.old_shops import WRITTEN, OldShop, rows_in, run_in, unpack
from tests.support.world import Rig


@pytest.fixture
def open_old_shop(tmp_path, request, sandbox, mailbox):
    def database(kind):
        return request.getfixturevalue("postgres").new_database() if kind == "postgresql" else None

    @contextmanager
    def opened(source, restored_into=None, after_running=()):
        folder, url = tmp_path / "old", database(source.removeprefix("eventful-"))
        unpack(source, folder, url)
        run_in(folder, url, after_running)
        before = rows_in(folder, url)
        if restored_into:
            folder, url = tmp_path / "new", database(restored_into)
        with Rig(folder, url, sandbox, mailbox) as rig:
            if restored_into:
                with rig.app.app_context():
                    backups.restore(WRITTEN / f"{source}.zip")
        with Rig(folder, url, sandbox, mailbox) as rig:  # again, to read the restored secret key
            shop = OldShop(rig)
            shop.source, shop.before, shop.after = source, before, rows_in(folder, url)
            with shop:
                yield shop

    return opened
