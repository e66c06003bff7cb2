"""How the installer undoes a migration, and knows that it may."""

import subprocess
import sys

import sqlalchemy as sa

from settings import Settings
from tests.support.clients import PACK
from tests.support.live import LiveShop, environment, eventually
from tests.support.world import ROOT


def test_a_snapshot_is_put_back_over_a_migration(tmp_path, new_database, sandbox, mailbox):
    with LiveShop(tmp_path, new_database(), sandbox, mailbox) as shop:

        def database(*arguments):
            command = [sys.executable, "-P", ROOT / "deploy/database.py", *arguments]
            return subprocess.check_output(command, env=environment(**shop.settings), text=True)

        shop.set_up().serve("--workers", "1")
        order = shop.buy(PACK)
        eventually(lambda: shop.status(order) == "paid")
        shop.checkout(PACK)
        on_sqlite = not (shop.settings["database_url"] or "").startswith("postgres")
        assert (database("others") == "0\n") == on_sqlite
        shop.kill()
        eventually(lambda: database("others") == "0\n")
        assert database("save", tmp_path / "snapshot") == "2/1\n"
        revision = database("revision")

        where = {name: shop.settings[name] for name in ("data_dir", "database_url")}
        engine = sa.create_engine(Settings(**where).database, poolclass=sa.NullPool)
        with engine.begin() as migration:
            migration.exec_driver_sql("CREATE TABLE later (order_id integer REFERENCES orders)")
            migration.exec_driver_sql("ALTER TABLE orders RENAME COLUMN token TO later")
            migration.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
        assert (database("revision"), database("sales")) == ("9999\n", "2/1\n")

        database("put-back", tmp_path / "snapshot")
        assert (database("revision"), sa.inspect(engine).has_table("later")) == (revision, False)
        shop.serve("--workers", "1")
        assert (shop.status(order), shop.checkout(PACK).status_code) == ("paid", 201)
